package perf

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
)

// tally is one event's total, over the threads or CPUs that it is open on.
type tally struct {
	counters.Event
	machine perfevent.Machine
	kernel  perfevent.Event
	opened  []perfevent.Counter
	// clock gives the time enabled of an event that is open on each CPU. The kernel mixes that time
	// up between threads, for the CPUs that they are not on.
	clock *tally
}

var anyCPU = []int{-1}

func (c Component) newTally(name string) *tally {
	e, err := c.Resolve(name)
	return &tally{Event: counters.Event{Name: name, Description: e.Description, Unit: e.Unit, Err: err}, machine: c.Machine, kernel: e}
}

// ofThreads reports whether the event works, and belongs to threads and not to a socket.
func (t *tally) ofThreads() bool { return t.Err == nil && len(t.kernel.CPUs) == 0 }

// open counts on all the threads or on none, because a partial count would look like the total.
// cpus is anyCPU, or all of them.
func (t *tally) open(threads, cpus []int, bits uint64) {
	if t.ofThreads() {
		for _, thread := range threads {
			for _, cpu := range cpus {
				t.add(thread, cpu, bits)
			}
		}
	}
	for _, cpu := range t.kernel.CPUs {
		t.add(-1, cpu, 0)
	}
	if t.Err == nil && len(t.opened) == 0 {
		t.Err = t.machine.Explain(t.kernel, unix.ESRCH)
	}
}

func (t *tally) add(thread, cpu int, bits uint64) {
	if t.Err != nil {
		return
	}
	counter, err := t.kernel.Open(thread, cpu, bits)
	if err == nil {
		t.opened = append(t.opened, counter)
	} else if !errors.Is(err, unix.ESRCH) { // a thread may end at any time
		t.Err = t.machine.Explain(t.kernel, err)
		t.close()
	}
}

func (t *tally) note() string {
	switch {
	case len(t.kernel.CPUs) > 0:
		return counters.WholeMachine
	// The clock events include time in the kernel even with exclude_kernel.
	case strings.HasSuffix(t.kernel.Name, ":u") && !strings.HasSuffix(t.Name, ":u") && t.Unit != "ns":
		return "without the kernel's, which this user may not count"
	}
	return ""
}

func (t *tally) read() counters.Reading {
	v := t.sum()
	if t.clock != nil {
		v.Enabled = t.clock.sum().Running
	}
	return t.reading(counters.Thread{}, v)
}

func (t *tally) sum() (sum perfevent.Value) {
	for _, counter := range t.opened {
		v, err := counter.Read()
		if err != nil {
			t.Err = t.machine.Explain(t.kernel, err)
		}
		sum = sum.Plus(v)
	}
	return sum
}

func (t *tally) reading(thread counters.Thread, v perfevent.Value) counters.Reading {
	if !t.kernel.Multiplexed() {
		v.Enabled, v.Running = 0, 0
	}
	return counters.Reading{Event: t.Event, Thread: thread, Note: t.note(), Value: float64(v.Count) * t.kernel.Scale, Enabled: v.Enabled, Running: v.Running}
}

func (t *tally) close() {
	for _, counter := range t.opened {
		counter.Close()
	}
	t.opened = nil
}
