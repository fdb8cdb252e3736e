//go:build unix && !linux

package rawtcp

import "golang.org/x/sys/unix"

// macOS reports the end of a peer's input as a hang-up, to those who ask for input.
const pollAsked, pollEnded = unix.POLLIN, unix.POLLHUP
