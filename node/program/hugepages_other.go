//go:build !linux

package program

func preferHugePages(int64) {}
