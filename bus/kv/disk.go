package kv

// ErrDiskFull is ErrFull for an owner with a store directory. It matches both.
var ErrDiskFull error = diskFull{}

type diskFull struct{}

func (diskFull) Error() string { return "the disk of an owner of the key is full" }
func (diskFull) Unwrap() error { return ErrFull }
