package route

import (
	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// pieceWork is a frame that is due to a head. Its bytes are taken from the flight only
// when it is sent, since the flight may end first.
type pieceWork struct {
	to     ring.ID
	writes bool
	// ask is what the head has asked for, or with askMore names the call for whose
	// answer to ask. If its Length is 0 it is sent as it is.
	ask     wire.Piece
	askMore bool
}

func (r *Router) pieceOf(f *flight, transfer uint64) wire.Piece {
	return wire.Piece{Session: r.Session, Number: f.request.ID.Number, Transfer: transfer}
}

func (r *Router) owePiece(f *flight, ask wire.Piece, askMore bool) {
	if f.path != nil {
		r.pieces = append(r.pieces, pieceWork{f.path.head.id, f.writes, ask, askMore})
	}
}

// fetchAnswer takes a head's word that it holds a large answer. That comes again for
// each retry, and then means that pieces were lost.
func (r *Router) fetchAnswer(f *flight, p wire.Response) {
	if p.Attempt != f.request.Attempt || f.queued {
		return // It may be from a former head. The present one will tell the latest attempt.
	}
	of := r.pieceOf(f, p.Transfer)
	if f.answer == nil || f.answer.Transfer() != p.Transfer {
		f.answer = flow.NewIntake(r.Limits, of, p.Size)
	}
	f.answer.Rewind()
	f.due = r.now + f.patience
	r.owePiece(f, of, true)
}

// takePiece takes a piece of an answer, or a head's request for one of the operations.
func (r *Router) takePiece(p wire.Piece) {
	f := r.flights[p.Number]
	switch {
	case f == nil || p.Session != r.Session:
		return
	case p.Length > 0:
		r.owePiece(f, p, false)
	case f.answer == nil || !f.answer.Add(p):
		return
	case f.answer.Whole() != nil:
		r.answered(f, f.answer.Whole())
		return
	case f.answer.Hungry():
		r.owePiece(f, r.pieceOf(f, p.Transfer), true)
	}
	f.patience, f.due = firstRetry, r.now+firstRetry
}

// dropAnswer tells the head to let go of whatever it keeps for f, which has ended. It
// would otherwise hold up other calls until it gave up on this one.
func (r *Router) dropAnswer(f *flight) {
	answeredAtOnce := f.request.Attempt == 1 && len(f.call.Results) > 0
	if f.answer != nil || f.mayBeKept && !answeredAtOnce {
		r.owePiece(f, r.pieceOf(f, 0), false)
	}
}

func (r *Router) framePieces(frames []Outgoing) []Outgoing {
	for _, w := range r.pieces {
		frames = addFrame(frames, w.to, w.writes)
		last := &frames[len(frames)-1]
		if last.Data = r.appendPieces(last.Data, &w); len(last.Data) == 0 {
			frames = frames[:len(frames)-1]
		}
	}
	r.pieces = r.pieces[:0]
	return frames
}

func (r *Router) appendPieces(frame []byte, w *pieceWork) []byte {
	switch f := r.flights[w.ask.Number]; {
	case w.ask.Length == 0 && !w.askMore:
		return w.ask.Append(frame, wire.KindPiecesToHead)
	case f == nil:
	case w.askMore:
		return f.answer.Ask(frame, wire.KindPiecesToHead)
	default:
		if p, ok := flow.Cut(f.request.Ops, w.ask); ok {
			return p.Append(frame, wire.KindPiecesToHead)
		}
	}
	return frame
}
