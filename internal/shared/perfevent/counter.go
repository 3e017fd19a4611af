package perfevent

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// Counter is the descriptor of an event that is counted, and not sampled.
type Counter int

// Value is a count, with the nanoseconds for which it was wanted and for which it was on a counter.
type Value struct{ Count, Enabled, Running uint64 }

// Plus adds two values of one event.
func (v Value) Plus(w Value) Value {
	return Value{v.Count + w.Count, v.Enabled + w.Enabled, v.Running + w.Running}
}

// Open opens the event on a thread, which is the caller's for 0, or on a CPU; the other is -1. bits are
// added to the Attr's. If the user may not count in the kernel, the event becomes UserOnly. The error is
// the kernel's own: see Explain. This is the only call of perf_event_open in Go.
func (e *Event) Open(thread, cpu int, bits uint64) (Counter, error) {
	open := func(attr unix.PerfEventAttr) (int, error) {
		attr.Bits |= bits
		attr.Read_format = unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING
		return unix.PerfEventOpen(&attr, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	}
	fd, err := open(e.Attr)
	if Forbidden(err) && !e.KernelOnly && len(e.CPUs) == 0 {
		user := e.UserOnly()
		// A driver that cannot exclude the kernel answers EINVAL, but the cause is still the lack of privilege.
		if userFD, userErr := open(user.Attr); !errors.Is(userErr, unix.EINVAL) || e.Hardware() {
			*e, fd, err = user, userFD, userErr
		}
	}
	return Counter(fd), err
}

// Reserve opens the event on the calling thread, disabled. That shows whether the process's other threads
// can open it, and in which form: allowed is UserOnly if counting in the kernel is forbidden.
func (e Event) Reserve() (allowed Event, fd int, err error) {
	if len(e.CPUs) > 0 {
		return e, -1, errors.New("it belongs to a socket, and to no thread; use jprof stat")
	}
	counter, err := e.Open(0, -1, unix.PerfBitDisabled)
	if err != nil {
		return e, -1, Explain(e, err)
	}
	return e, int(counter), nil
}

// Read gives the count so far, with that of all threads that have inherited it. It works after they
// have ended too.
func (c Counter) Read() (Value, error) {
	var data [24]byte
	_, err := unix.Read(int(c), data[:])
	return ParseValue(data[:]), err
}

// ParseValue reads the 24 bytes that the kernel gives for a Counter.
func ParseValue(data []byte) Value {
	return Value{binary.NativeEndian.Uint64(data), binary.NativeEndian.Uint64(data[8:]), binary.NativeEndian.Uint64(data[16:])}
}

// Enable starts or stops the count.
func (c Counter) Enable(on bool) error {
	if on {
		return unix.IoctlSetInt(int(c), unix.PERF_EVENT_IOC_ENABLE, 0)
	}
	return unix.IoctlSetInt(int(c), unix.PERF_EVENT_IOC_DISABLE, 0)
}

// Close ends the count.
func (c Counter) Close() { _ = unix.Close(int(c)) }
