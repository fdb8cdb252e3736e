package rawtcp

import "golang.org/x/sys/unix"

// Linux reports the end of a peer's input only when it is asked to.
const pollAsked, pollEnded = unix.POLLRDHUP, unix.POLLRDHUP
