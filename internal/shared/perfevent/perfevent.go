// Package perfevent turns the name of an event, as users type it, into what perf_event_open takes,
// and explains why the kernel refuses one. The agent's library imports it, so it does no work at
// start-up.
package perfevent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrUnknown marks a name that is no event anywhere, as opposed to one that this machine lacks.
var ErrUnknown = errors.New("unknown event")

// Event is one thing that the kernel can count.
type Event struct {
	Name        string             // canonical: page-faults for FAULTS, and cycles for PAPI_TOT_CYC
	Attr        unix.PerfEventAttr // has Size, Type, the three configs, and the Bits of a :u or :k suffix
	Description string
	Unit        string  // empty for a plain count
	Scale       float64 // from a count to Unit
	// KernelOnly events happen only in the kernel: with PerfBitExcludeKernel they open, and stay at zero.
	KernelOnly bool
	CPUs       []int // where to open an event that belongs to a socket and to no task
}

// Machine is a root folder, of which only sys and proc are read. Tests make their own.
type Machine struct{ fs.FS }

// Host is the machine that we run on.
func Host() Machine { return Machine{os.DirFS("/")} }

// Resolve finds an event of this machine. Case and surrounding spaces do not matter.
func Resolve(name string) (Event, error) { return Host().Resolve(name) }

// Resolve takes a generic or cache name, a PAPI preset that is one event, a raw code (r01c2), a
// tracepoint (sched:sched_switch), or an event of sysfs (tsc, msr/tsc/, cpu/event=0xc2,umask=1/).
// The suffix :u or :k leaves out the kernel or the program.
func (m Machine) Resolve(name string) (Event, error) {
	name = strings.TrimSpace(strings.TrimPrefix(name, "\ufeff"))
	base, mode := splitMode(name)
	e, err := m.find(base)
	if err != nil {
		return Event{}, err
	}
	switch mode {
	case "u":
		if e.KernelOnly {
			return Event{}, fmt.Errorf("%s happens only in the kernel, so with :u it would always be zero", e.Name)
		}
		return e.UserOnly(), nil
	case "k":
		e.Name, e.KernelOnly = e.Name+":k", true
		e.Attr.Bits |= unix.PerfBitExcludeUser | unix.PerfBitExcludeHv
	}
	return e, nil
}

// splitMode takes off the suffix, which perf writes without a colon after a slash.
func splitMode(name string) (base, mode string) {
	n := len(name)
	if n < 3 || !strings.ContainsRune("ukUK", rune(name[n-1])) {
		return name, ""
	}
	if name[n-2] == ':' {
		return name[:n-2], strings.ToLower(name[n-1:])
	}
	if name[n-2] == '/' && strings.Count(name, "/") == 2 {
		return name[:n-1], strings.ToLower(name[n-1:])
	}
	return name, ""
}

func (m Machine) find(name string) (Event, error) {
	name, err := m.presetEvent(name)
	if err != nil {
		return Event{}, err
	}
	if e, ok := generic(name); ok {
		return e, nil
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(name), "r"); ok {
		if code, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64); err == nil {
			return newEvent(fmt.Sprintf("r%x", code), unix.PERF_TYPE_RAW, code, "a raw code of this processor's"), nil
		}
	}
	if strings.Contains(name, ":") {
		return m.tracepoint(name)
	}
	return m.sysfsEvent(name)
}

func newEvent(name string, kind uint32, config uint64, description string) Event {
	attr := unix.PerfEventAttr{Type: kind, Config: config}
	attr.Size = uint32(unsafe.Sizeof(attr))
	return Event{Name: name, Attr: attr, Description: description, Scale: 1}
}

// UserOnly is the event without what happens in the kernel, which is all that most users may count.
func (e Event) UserOnly() Event {
	if e.Attr.Bits&unix.PerfBitExcludeKernel == 0 {
		e.Name += ":u"
		e.Attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	}
	return e
}

// Hardware reports whether the event needs one of the processor's few counters.
func (e Event) Hardware() bool {
	return e.Attr.Type == unix.PERF_TYPE_HARDWARE || e.Attr.Type == unix.PERF_TYPE_HW_CACHE || e.Attr.Type == unix.PERF_TYPE_RAW
}

// Multiplexed reports whether the event may have to take turns with others on a counter.
func (e Event) Multiplexed() bool {
	return e.Attr.Type != unix.PERF_TYPE_SOFTWARE && e.Attr.Type != unix.PERF_TYPE_TRACEPOINT
}

func unknown(name string) error {
	return fmt.Errorf("%w %q; jprof events lists them", ErrUnknown, name)
}

func (m Machine) text(path string) (string, error) {
	data, err := fs.ReadFile(m, path)
	return strings.TrimSpace(string(data)), err
}

// entry finds a name in a folder whatever its case, and gives the folder's spelling.
func (m Machine) entry(folder, name string) (string, error) {
	entries, err := fs.ReadDir(m, folder)
	found := ""
	for _, e := range entries {
		if e.Name() == name || found == "" && strings.EqualFold(e.Name(), name) {
			found = e.Name()
		}
	}
	if found == "" && err == nil {
		err = fs.ErrNotExist
	}
	return found, err
}
