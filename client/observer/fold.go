package observer

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
)

// updates yields from the position that choose picks, given the log's last.
func (o *Observer) updates(ctx context.Context, choose func(last uint64) uint64) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		first, last, err := o.Bounds(ctx)
		if err != nil {
			yield(Update{}, err)
			return
		}
		from := choose(last)
		if from != 0 && from < first || from > last+1 {
			yield(Update{}, notRetained(from, first, last))
			return
		}
		if err := o.fold(ctx, first, from, yield); err != nil {
			yield(Update{}, err)
		}
	}
}

// fold returns nil only if yield has asked it to stop.
func (o *Observer) fold(ctx context.Context, first, from uint64, yield func(Update, error) bool) error {
	start, err := o.start(ctx, first, from)
	if err != nil {
		return err
	}
	state := new(events.State)
	for record, err := range o.records(ctx, start) {
		if err != nil {
			return err
		}
		entry, _ := events.Decode(record.Position, record.Data) // what is not an event folds as nothing
		before, reached := state, state.Position
		if record.Position >= from {
			state = state.Clone()
		}
		applied, err := state.Apply(entry)
		if errors.Is(err, events.ErrHole) && reached == 0 {
			// The log has been trimmed, and the fold is yet to meet a checkpoint.
			if record.Pending > 0 && (from == 0 || record.Position < from) {
				continue
			}
			err = fmt.Errorf("%w: no checkpoint precedes position %d", ErrNotRetained, record.Position)
		}
		switch {
		case err != nil:
			return err
		case record.Position < from, record.Position <= reached:
		case reached < from && from != 0 && record.Position > from:
			return fmt.Errorf("%w: position %d has just been trimmed", ErrNotRetained, from)
		case !yield(Update{record.Position, record.Time, entry.Event, applied, before, state}, nil):
			return nil
		}
	}
	return nil
}

// start returns the latest position from which a fold reaches from.
func (o *Observer) start(ctx context.Context, first, from uint64) (uint64, error) {
	checkpoint, err := o.log.LastOf(ctx, events.TypeCheckpoint.Token())
	if err != nil || checkpoint <= first || checkpoint >= from {
		return first, err
	}
	// A checkpoint that landed out of its place starts nothing.
	for record, err := range o.records(ctx, checkpoint) {
		if err != nil {
			return 0, err
		}
		entry, _ := events.Decode(record.Position, record.Data)
		if _, err := new(events.State).Apply(entry); err == nil {
			return checkpoint, nil
		}
		break
	}
	return first, nil
}

// records yields the log's records from a position on, and at last an error.
func (o *Observer) records(ctx context.Context, from uint64) iter.Seq2[bus.Delivery, error] {
	return func(yield func(bus.Delivery, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		records, ended := make(chan bus.Delivery), make(chan error, 1)
		go func() {
			ended <- o.log.Follow(ctx, from, func(r bus.Delivery) {
				select {
				case records <- r:
				case <-ctx.Done():
				}
			}, nil)
		}()
		for {
			select {
			case record := <-records:
				if ctx.Err() == nil && !yield(record, nil) {
					cancel()
					<-ended
					return
				}
			case err := <-ended:
				yield(bus.Delivery{}, err)
				return
			}
		}
	}
}
