package running

import (
	"math"
	"testing"
	"time"
)

// machine has threads whose clocks a test advances. Those in onCore also advance while they are read.
type machine struct {
	cpu       []time.Duration
	state     []State
	onCore    map[int]bool
	displaced map[int]bool
	questions int
}

func newMachine(threads int) *machine {
	m := &machine{cpu: make([]time.Duration, threads), state: make([]State, threads), onCore: map[int]bool{}, displaced: map[int]bool{}}
	for i := range m.state {
		m.state[i] = InNative
	}
	return m
}

func (m *machine) Slots() int        { return len(m.cpu) }
func (m *machine) Started(func(int)) {}

func (m *machine) Runnable(slot int) bool { return m.displaced[slot] }

func (m *machine) Displaced(slot int, _ time.Duration) bool { return m.displaced[slot] }

func (m *machine) NextExecuting(from, end int) int {
	for ; from < end && m.state[from] != Executing; from++ {
		m.questions++
	}
	return from
}

func (m *machine) Look(slot int) (uint32, State) {
	m.questions++
	return 1, m.state[slot]
}

func (m *machine) CPU(slot int) time.Duration {
	if m.questions++; m.onCore[slot] {
		m.cpu[slot]++
	}
	return m.cpu[slot]
}

const interval = time.Millisecond

// run gives each thread its share of every interval, and sums what the picker charges it.
func (m *machine) run(p *Picker, ticks int, shares map[int]float64) map[int]time.Duration {
	charged := map[int]time.Duration{}
	for range ticks {
		for slot, share := range shares {
			m.cpu[slot] += time.Duration(share * float64(interval))
		}
		p.Tick(interval, func(slot int, estimate time.Duration) { charged[slot] += estimate })
	}
	return charged
}

func TestOnlyRunningThreadsAreCaught(t *testing.T) {
	// Thread 0 is on a core and 1 has lost its core, at every tick. Thread 2 has run too, and now waits in a socket read.
	m := newMachine(4)
	m.onCore[0], m.displaced[1] = true, true
	charged := m.run(NewPicker(m, interval), 5000, map[int]float64{0: 1, 1: 0.4, 2: 0.1})
	for slot, want := range []float64{5, 5, 0, 0} {
		if got := charged[slot].Seconds(); math.Abs(got-want) > want/50 {
			t.Errorf("thread %d is caught for %v s of %v", slot, got, want)
		}
	}
}

func TestThreadThatWaitsForACoreIsNotRunning(t *testing.T) {
	// Both are in Java and off their cores, but only thread 0 has just lost its own to the picker.
	m := newMachine(2)
	m.state[0], m.state[1], m.displaced[0] = Executing, Executing, true
	p := NewPicker(m, interval)
	if charged := m.run(p, 1000, map[int]float64{0: 0.5, 1: 0.1}); p.threads[1].catches > youngUntil+1 || charged[0] < 480*interval {
		t.Errorf("they are charged %v, thread 1 in %d samples", charged, p.threads[1].catches)
	}
}

func TestIdleThreadsCostNothing(t *testing.T) {
	perTick := func(threads int) int {
		m := newMachine(threads)
		m.onCore[0], m.state[0] = true, Executing
		p := NewPicker(m, interval)
		m.run(p, 2*threads+2000, map[int]float64{0: 1})
		m.questions = 0
		if charged := m.run(p, 100, map[int]float64{0: 1}); len(charged) != 1 || charged[0] < 99*interval {
			t.Errorf("among %d threads: %v", threads, charged)
		}
		return m.questions / 100
	}
	if few, many := perTick(500), perTick(5000); many > few+2 {
		t.Errorf("a tick asks %d questions among 500 threads, and %d among 5,000", few, many)
	}
}

func TestColdThreadThatWakesLosesNoTime(t *testing.T) {
	m := newMachine(1000)
	p := NewPicker(m, interval)
	m.run(p, 3000, nil)
	m.onCore[777], m.state[777] = true, Executing
	if got := m.run(p, 100, map[int]float64{777: 1})[777]; got < 99*interval || got > 101*interval {
		t.Errorf("it is charged %v of 100ms", got)
	}
}
