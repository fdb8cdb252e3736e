package events

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Entry is an event at its place in the log.
type Entry struct {
	Position uint64
	Hash     Digest
	// Event is nil if the message could not be read. It then folds as nothing, unless
	// it claims to be an event of some type, or states a newer format.
	Event  Event
	claims Type
	format int
}

// Encode returns the JSON form of e: its fields, after a "type".
func Encode(e Event) []byte {
	fields, err := json.Marshal(e)
	if err != nil {
		panic(fmt.Sprintf("events: encode %s: %v", e.Type(), err))
	}
	return append(fmt.Appendf(nil, `{"type":%q,`, e.Type()), fields[1:]...)
}

// Decode reads the message at a position of the log. The entry is to be folded
// even when there is an error, which says why it holds no event.
func Decode(position uint64, data []byte) (Entry, error) {
	entry := Entry{Position: position, Hash: Digest(xxh3.Hash(data))}
	var head struct {
		Type Type `json:"type"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return entry, fmt.Errorf("log position %d: %w", position, err)
	}
	event := head.Type.blank()
	if event == nil {
		entry.claims = head.Type
		return entry, fmt.Errorf("log position %d: unknown event type %q", position, head.Type)
	}
	if err := json.Unmarshal(data, event); err != nil {
		entry.claims, entry.format = head.Type, statedFormat(head.Type, data)
		return entry, fmt.Errorf("log position %d: %s: %w", position, head.Type, err)
	}
	entry.Event = event
	return entry, nil
}

// Token returns the last token of the subject on which such events are appended.
func (t Type) Token() string { return strings.ToLower(string(t)) }

func (t Type) blank() Event {
	switch t {
	case TypeCreated:
		return new(Created)
	case TypeJoin:
		return new(Join)
	case TypeLeave:
		return new(Leave)
	case TypeDown:
		return new(Down)
	case TypeWitness:
		return new(Witness)
	case TypeRecover:
		return new(Recover)
	case TypeProbe:
		return new(Probe)
	case TypeReweigh:
		return new(Reweigh)
	case TypeHold:
		return new(Hold)
	case TypeRelease:
		return new(Release)
	case TypeOwners:
		return new(Owners)
	case TypeView:
		return new(View)
	case TypeHandover:
		return new(Handover)
	case TypeShrink:
		return new(Shrink)
	case TypeResume:
		return new(Resume)
	case TypeLost:
		return new(Lost)
	case TypeRestore:
		return new(Restore)
	case TypeCheckpoint:
		return new(Checkpoint)
	}
	return nil
}

// Digest is a hash of an entry, or of the whole log up to one. In JSON it is
// hexadecimal, since many readers cannot hold a 64-bit number.
type Digest uint64

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(d)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*d = Digest(n)
	return err
}
