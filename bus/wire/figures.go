package wire

// Figures is what a member tells those that propose views, in the body of a Report.
type Figures struct {
	// Capacity is how many bytes of entries the member can hold in all.
	Capacity int64
	// Crowded says that it is running out of room.
	Crowded bool
	// Segments has those that it owns.
	Segments []SegmentFigures
}

// SegmentFigures is the size of a member's copy, and the calls that it runs on it.
type SegmentFigures struct {
	Segment               int
	Bytes, CallsPerMinute uint64
}

// Append appends the encoded figures.
func (f *Figures) Append(dst []byte) []byte {
	dst = append(AppendInt(dst, f.Capacity), bit(f.Crowded, 1))
	for _, s := range f.Segments {
		dst = AppendUint(AppendUint(AppendUint(dst, uint64(s.Segment)), s.Bytes), s.CallsPerMinute)
	}
	return dst
}

// ReadFigures decodes what Append wrote.
func ReadFigures(body []byte) (Figures, error) {
	r := NewReader(body)
	f := Figures{Capacity: r.Int(), Crowded: r.Byte()&1 != 0}
	for r.More() {
		f.Segments = append(f.Segments, SegmentFigures{r.Index(), r.Uint(), r.Uint()})
	}
	return f, r.Err()
}
