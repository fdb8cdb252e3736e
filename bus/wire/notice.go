package wire

import (
	"encoding/binary"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// NoticeKind says what a Notice is, and so which of its fields it has.
type NoticeKind uint8

// All but a watermark are about one Segment, and are in the order of its records.
const (
	// NoticeBegin says that the feed has every change after record Seq of Epoch.
	NoticeBegin NoticeKind = iota + 1
	// NoticeReached says that it has had all up to record Seq of Epoch. Heir, unless it
	// is zero, is to be the next head.
	NoticeReached
	// NoticeEnd says that it has no more, unless the segment begins again.
	NoticeEnd
	// NoticeChange has the Cause and Events of a kv.Change, and the Entry that it left.
	NoticeChange
	// NoticeClear says that every entry was removed.
	NoticeClear
	// NoticePresent has an Entry as it is at this point of the feed.
	NoticePresent
	// NoticeComplete follows the last NoticePresent.
	NoticeComplete
	// NoticeWatermark says, of the segments that have begun, that the feed has had every
	// write that was acknowledged before the watcher's clock read Stamp.
	NoticeWatermark
)

// Notice is one item of a feed.
type Notice struct {
	Kind       NoticeKind
	Segment    int
	Epoch, Seq uint64
	Heir       ring.ID
	Cause      kv.Cause
	Events     []byte
	Entry      kv.Entry
	Stamp      time.Duration
}

const (
	// noticeHead is the size of the length before a notice.
	noticeHead    = 4
	maxNoticeSize = kv.MaxKeySize + kv.MaxValueSize + kv.MaxEventsSize + 64
)

// Append appends n to the bytes of a feed.
func (n *Notice) Append(dst []byte) []byte {
	start := len(dst)
	dst = AppendUint(append(dst, 0, 0, 0, 0, byte(n.Kind)), uint64(n.Segment))
	switch n.Kind {
	case NoticeBegin, NoticeReached:
		if dst = AppendUint(AppendUint(dst, n.Epoch), n.Seq); n.Kind == NoticeReached {
			dst = append(dst, n.Heir[:]...)
		}
	case NoticeChange, NoticePresent:
		dst = AppendEntry(appendCause(dst, byte(n.Cause), n.Events), n.Entry)
	case NoticeWatermark:
		dst = AppendInt(dst, int64(n.Stamp))
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// NoticeSize returns how many bytes it takes to read the notice that data begins with, as
// far as data shows.
func NoticeSize(data []byte) (int, error) {
	if len(data) < noticeHead {
		return noticeHead, nil
	}
	size := binary.LittleEndian.Uint32(data)
	if size <= noticeHead || size > maxNoticeSize {
		return 0, ErrMalformed
	}
	return int(size), nil
}

// ReadNotice decodes the bytes of one notice.
func ReadNotice(data []byte) (Notice, error) {
	r := NewReader(data)
	r.take(noticeHead)
	n := Notice{Kind: NoticeKind(r.Byte()), Segment: r.Index()}
	switch n.Kind {
	case NoticeBegin, NoticeReached:
		if n.Epoch, n.Seq = r.Uint(), r.Uint(); n.Kind == NoticeReached {
			n.Heir = r.id()
		}
	case NoticeChange, NoticePresent:
		n.Cause, n.Events = r.cause()
		if n.Entry = r.Entry(); n.Cause > kv.Evicted {
			r.fail()
		}
	case NoticeWatermark:
		n.Stamp = time.Duration(r.Int())
	case NoticeEnd, NoticeClear, NoticeComplete:
	default:
		r.fail()
	}
	return n, r.Err()
}
