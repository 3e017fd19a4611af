package perfevent

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Anchor opens the event on the calling thread, where it never counts. That shows whether the process's
// other threads can have it, and as what: without the kernel's part, if that is forbidden.
func (e Event) Anchor() (allowed Event, fd int, err error) {
	if len(e.CPUs) > 0 {
		return e, -1, errors.New("it belongs to a socket, and to no thread; use jprof stat")
	}
	attr := e.Attr
	attr.Bits |= unix.PerfBitDisabled
	switch fd, err = unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC); {
	case err == nil:
		return e, fd, nil
	case Forbidden(err) && !e.KernelOnly && e.Attr.Bits&unix.PerfBitExcludeKernel == 0:
		return e.UserOnly().Anchor()
	}
	return e, -1, Explain(e, err)
}
