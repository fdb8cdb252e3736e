package backup

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

const (
	// A wave asks for the start of many collections at once. That is all of most of them.
	firstWave, largestWave = 16, 256
	// attempts is how often a list is begun again, each time in larger pieces.
	attempts = 5
)

var (
	errGone     = errors.New("deleted, expired or retyped during the copy")
	errRestless = errors.New("a list that kept changing faster than it could be read")
)

// question is a command that reads one key.
type question struct {
	key   []byte
	words [][]byte
	// limit, unless 0, lets the answer be kv.ErrCallTooLarge if it would have more bytes.
	limit int64
}

// answer has the reply to a question as RESP2 shapes it, and the key's deadline.
type answer struct {
	reply.Value
	deadline int64
	// err is errGone if the key is absent or has another type.
	err error
}

// collector reads collections, from a grid or from a Redis server, in bounded pieces.
type collector struct {
	ask func(context.Context, []question) []answer
	add func(context.Context, Entry) error
	// miss is told of a key that cannot be read. It returns nil to go on with the others.
	miss func(key []byte, cause error) error

	queued []*reading
	// wave is how many collections to ask for at once, judging by the size of the last.
	wave int
}

// queue has a collection read, at the latest by flush.
func (c *collector) queue(ctx context.Context, key []byte, t kv.Type) error {
	if c.wave == 0 {
		c.wave = firstWave
	}
	if c.queued = append(c.queued, &reading{key: key, typ: t, count: firstPiece}); len(c.queued) < c.wave {
		return nil
	}
	return c.flush(ctx)
}

func (c *collector) flush(ctx context.Context) error {
	wave := c.queued
	if c.queued = nil; len(wave) == 0 {
		return nil
	}
	var questions []question
	ends := make([]int, len(wave))
	for i, r := range wave {
		questions = append(questions, r.questions()...)
		ends[i] = len(questions)
	}
	for i := range questions {
		questions[i].limit = pieceWeight
	}
	answers, start, weight := c.ask(ctx, questions), 0, 0
	for i, r := range wave {
		first, err := r.take(answers[start:ends[i]])
		start, weight = ends[i], weight+first.weight()
		if err := c.finish(ctx, r, first, err); err != nil {
			return err
		}
	}
	c.wave = max(1, min(2*c.wave, largestWave, batchWeight/(weight/len(wave))))
	return nil
}

// finish passes on the outcome of a reading's first step, and takes the other steps.
func (c *collector) finish(ctx context.Context, r *reading, piece Entry, err error) error {
	for begun := false; ; piece, err = r.take(c.ask(ctx, r.questions())) {
		switch empty := len(piece.Members) == 0; {
		case errors.Is(err, kv.ErrCallTooLarge) && r.shorten(), err == nil && empty && piece.More:
			continue
		case err != nil:
		case empty && !begun && r.typ != kv.Stream:
			err = errGone // A scan has missed every member, so none was there throughout.
		default:
			if err := c.add(ctx, piece); err != nil || !piece.More {
				return err
			}
			begun = true
			continue
		}
		if begun {
			void := Entry{Type: r.typ, Abandoned: true}
			void.Key, begun = r.key, false
			if err := c.add(ctx, void); err != nil {
				return err
			}
		}
		if !errors.Is(err, errRestless) || !r.startAgain() {
			return c.miss(r.key, err)
		}
	}
}
