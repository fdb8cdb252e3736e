package wire_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
)

func FuzzRequestsWithRoom(f *testing.F) {
	whole := wire.Request{ID: callID, Attempt: 63, Epoch: 4, Generation: 5, Ops: value, Room: 6}
	announced := wire.Request{ID: callID, Attempt: 1, Ops: []byte{}, Room: 6, Size: 1 << 20, Segment: 7}
	run((*wire.Request).Append, wire.ReadRequests, announced, whole).fuzz(f)
}

func FuzzResponsesWithoutResults(f *testing.F) {
	needs := wire.Response{Number: 1, Attempt: 2, Refused: true, Needs: 300}
	inPieces := wire.Response{Number: 1, Attempt: 2, Size: 1 << 20, Transfer: 4}
	run((*wire.Response).Append, wire.ReadResponses, needs, inPieces).fuzz(f)
}

func FuzzShares(f *testing.F) {
	run((*wire.Response).Append, wire.ReadResponses, wire.Response{Number: 1, Share: 1 << 20}).fuzz(f)
}

func FuzzPieces(f *testing.F) {
	ask := wire.Piece{Session: 1, Number: 2, Transfer: 3, Offset: 4, Length: 5, Data: []byte{}}
	piece := wire.Piece{Session: 1, Number: 2, Transfer: 3, Offset: 4, Data: value}
	add := func(p *wire.Piece, frame []byte) []byte { return p.Append(frame, wire.KindPiecesToHead) }
	run(add, wire.ReadPieces, ask, piece).fuzz(f)
}

var chainTable = &wire.Table{
	Grid: uuid.UUID{1}, Position: 2, Format: 2,
	Routes: []wire.Route{{Head: a, Epoch: 3, Chain: 1}, {}, {Head: a, Generation: 4, Chain: 2}},
}

func FuzzChainTable(f *testing.F) {
	codec[*wire.Table]{chainTable, (*wire.Table).Frame, wire.ReadTable}.fuzz(f)
}

func TestAClientGetsATableThatItCanRead(t *testing.T) {
	require.Equal(t, wire.KindTable, wire.KindOf(chainTable.Answer(nil)))
	require.Equal(t, wire.KindChainTable, wire.KindOf(chainTable.Answer(wire.TableQuestion())))
}

func TestOneFrameCannotAskForMuch(t *testing.T) {
	long := wire.Piece{Length: wire.MaxPiece + 1}
	require.ErrorIs(t, wire.ReadPieces(long.Append(nil, wire.KindPiecesToHead), func(wire.Piece) {}), wire.ErrMalformed)

	var many []byte
	for range wire.MaxPieces + 1 {
		many = (&wire.Piece{Length: 1}).Append(many, wire.KindPiecesToHead)
	}
	require.ErrorIs(t, wire.ReadPieces(many, func(wire.Piece) {}), wire.ErrMalformed)
}
