package counttest

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/perfevent"
)

// NeedPerf skips the test unless the kernel lets this process count the events. It makes the system call
// itself, so an error in the code under test cannot turn a failure into a skip.
func NeedPerf(t *testing.T, events ...string) {
	t.Helper()
	for _, name := range events {
		e := resolve(t, name)
		attr := unix.PerfEventAttr{Type: e.Attr.Type, Config: e.Attr.Config, Bits: unix.PerfBitDisabled}
		attr.Size = unix.PERF_ATTR_SIZE_VER0
		if !e.KernelOnly {
			attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
		}
		fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if err != nil {
			t.Skipf("the kernel refuses %s: %v", name, err)
		}
		_ = unix.Close(fd)
	}
}

// NeedPerfAsUser is NeedPerf for a process without privileges.
func NeedPerfAsUser(t *testing.T, events ...string) {
	t.Helper()
	NeedPerf(t, events...)
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	level, err := strconv.Atoi(strings.TrimSpace(string(text)))
	for _, name := range events {
		if err != nil || level > 2 || level > 1 && resolve(t, name).KernelOnly {
			t.Skipf("an ordinary user may not count %s: perf_event_paranoid is %q", name, text)
		}
	}
}

func resolve(t *testing.T, name string) perfevent.Event {
	t.Helper()
	e, err := perfevent.Resolve(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// NeedFile skips the test unless this process can read the file.
func NeedFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.ReadFile(path); err != nil {
		t.Skip(err)
	}
}
