package signals

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/options"
)

// version is a release of Linux, such as 6.1.103.
type version [3]int

func kernelVersion() (v version) {
	var name unix.Utsname
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

func (v version) from(first version) bool { return slices.Compare(v[:], first[:]) >= 0 }

// ticksWaitForUserMode reports whether the signal of a CPU timer is sent only when a system call has ended.
func ticksWaitForUserMode(v version) bool { return v.from(version{5, 10}) }

// trapsAreSafe reports whether perf's SIGTRAP may be used. Before 6.11 it arrives during system calls. Until the fix
// of CVE-2025-37747, a thread that frees its own event can hang.
func trapsAreSafe(v version) bool {
	return v.from(version{6, 14, 3}) || v.from(version{6, 13, 12}) && !v.from(version{6, 14}) ||
		v.from(version{6, 12, 24}) && !v.from(version{6, 13})
}

// checkSeccomp says why perf must be left alone. A filter cannot be read, and may kill the process for the mere attempt.
// timer=perf is the user's word that it does not.
func checkSeccomp(c options.Config) error {
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode != 0 && c.Timer != options.PerfTimer {
		return errors.New("a seccomp filter is on, which may kill the JVM for using perf; if it allows perf_event_open, add timer=perf")
	}
	return nil
}
