package perfevent

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Forbidden reports whether perf_event_open failed for lack of privilege. Unless the event is
// KernelOnly, its UserOnly form is then worth a try.
func Forbidden(err error) bool { return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) }

// refusal is an errno with its explanation, which leaves out the event's name.
type refusal struct {
	reason string
	errno  error
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.errno }

// Explain says why this machine's perf_event_open refused an event, and what to do.
func Explain(e Event, errno error) error { return Host().Explain(e, errno) }

// Explain wraps the errno in its reason and what to do. e.Attr should be the one that was refused.
func (m Machine) Explain(e Event, errno error) error {
	is := func(numbers ...error) bool {
		return slices.ContainsFunc(numbers, func(n error) bool { return errors.Is(errno, n) })
	}
	missing := is(unix.ENOENT, unix.ENODEV, unix.EOPNOTSUPP, unix.EINVAL, unix.ENXIO)
	var reason string
	switch {
	case is(unix.ENOSYS):
		reason = "missing: this kernel or sandbox has no perf events"
	case e.Hardware() && (missing || Forbidden(errno)) && !m.HasPMU():
		reason = "missing: this machine has no hardware counters; a virtual machine needs its PMU enabled"
	case Forbidden(errno):
		reason = "forbidden: " + m.forbidden(e, is(unix.EPERM))
	case is(unix.EINVAL, unix.EOPNOTSUPP) && e.Attr.Sample != 0 && e.Attr.Type >= unix.PERF_TYPE_MAX:
		reason = "missing: its driver can count, but not sample; use jprof stat"
	case missing && e.Hardware():
		reason = "missing: this processor does not count it"
	case is(unix.EINVAL) && e.Attr.Bits&(unix.PerfBitExcludeKernel|unix.PerfBitExcludeUser) != 0:
		reason = "missing: its driver cannot tell the program from the kernel; leave out :u and :k, and run as root"
	case missing:
		reason = "missing: this kernel does not count it"
	case is(unix.EMFILE, unix.ENFILE):
		reason = "too many open files; raise ulimit -n, or count fewer events"
	case is(unix.EBUSY):
		reason = "another program holds the counters for itself; stop it"
	case is(unix.ESRCH):
		reason = "the process has ended"
	default:
		reason = fmt.Sprintf("perf_event_open: %v", errno)
	}
	return refusal{reason, errno}
}

func (m Machine) forbidden(e Event, filtered bool) string {
	allowed, what := 2, "perf events"
	switch {
	case len(e.CPUs) > 0:
		allowed, what = 0, "events of the whole machine"
	case e.Attr.Bits&unix.PerfBitExcludeKernel == 0:
		allowed, what = 1, "events in the kernel"
	}
	text, _ := m.text("proc/sys/kernel/perf_event_paranoid")
	level, err := strconv.Atoi(text)
	switch {
	case filtered:
		return "a seccomp filter or a security module denies it; in a container, add the capability PERFMON"
	case err == nil && level > allowed:
		return fmt.Sprintf("kernel.perf_event_paranoid is %d, which denies %s; set it to %d, or run as root", level, what, allowed)
	}
	return "the process is another user's, or a security module denies it; run as its user, or as root"
}

// HasPMU reports whether the kernel drives the processor's counters. That driver is called cpu, or
// lists the cores that it covers.
func (m Machine) HasPMU() bool {
	_, err := fs.Stat(m, sources+"/cpu")
	partial, _ := fs.Glob(m, sources+"/*/cpus") // the pattern is well formed
	return err == nil || len(partial) > 0
}
