package running

import (
	"math"
	"math/rand/v2"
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
	missed    time.Duration
}

func newMachine(threads int) *machine {
	m := &machine{cpu: make([]time.Duration, threads), state: make([]State, threads), onCore: map[int]bool{}, displaced: map[int]bool{}}
	for i := range m.state {
		m.state[i] = InNative
	}
	return m
}

func (m *machine) Slots() int                       { return len(m.cpu) }
func (m *machine) Changes(func(int, time.Duration)) {}

func (m *machine) Missed(_ int, cpu time.Duration) { m.missed += cpu }

func (m *machine) Runnable(slot int) bool { return m.displaced[slot] }

func (m *machine) Displaced(time.Time) func(int) bool {
	return func(slot int) bool { return m.displaced[slot] }
}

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
		p.Tick(interval, func(slot int, estimate time.Duration) { charged[slot] += p.Charge(slot, estimate) })
	}
	return charged
}

func TestOnlyRunningThreadsAreCaught(t *testing.T) {
	// Thread 0 is on a core and 1 has lost its core. Thread 2 has run too, and now waits in a socket read.
	m := newMachine(4)
	m.onCore[0], m.displaced[1] = true, true
	charged := m.run(NewPicker(m, interval), 5000, map[int]float64{0: 1, 1: 0.4, 2: 0.1})
	for slot, want := range []float64{5, 2, 0, 0} {
		if got := charged[slot].Seconds(); math.Abs(got-want) > want/50 {
			t.Errorf("thread %d is charged %v s of %v", slot, got, want)
		}
	}
}

func TestThreadThatWaitsForACoreIsNotRunning(t *testing.T) {
	// Both are in Java and off their cores, but only thread 0 has just lost its own to the picker.
	m := newMachine(2)
	m.state[0], m.state[1], m.displaced[0] = Executing, Executing, true
	p := NewPicker(m, interval)
	if charged := m.run(p, 1000, map[int]float64{0: 0.5, 1: 0.1}); p.threads[1].catches > settled+1 || charged[0] < 480*interval {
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

// bursts wakes one of thousands of threads in each interval, for a fifth of it, and gives the share of
// their CPU time that is in samples. A tick finds a fifth of them on a core.
func (m *machine) bursts(p *Picker, state State) (sampled float64) {
	const ticks = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	var charged time.Duration
	for range ticks {
		slot := random.IntN(m.Slots())
		if m.onCore[slot] = random.IntN(5) == 0; m.onCore[slot] {
			m.state[slot] = state
		}
		charged += m.run(p, 1, map[int]float64{slot: 0.2})[slot]
		m.onCore[slot], m.state[slot] = false, Blocked
	}
	return float64(charged) / float64(ticks*interval/5)
}

func TestShortBurstsOfColdThreadsAreAccountedFor(t *testing.T) {
	for state, least := range map[State]float64{Executing: 0.9, InNative: 0.05} {
		m := newMachine(3000)
		p := NewPicker(m, interval)
		m.run(p, 3000, nil)
		sampled := m.bursts(p, state)
		if missed := m.missed.Seconds() / 20; sampled < least || math.Abs(sampled+missed-1) > 0.05 || len(p.hot) > 100 {
			t.Errorf("in state %d, %.2f of the time is sampled and %.2f missed, with %d hot threads", state, sampled, missed, len(p.hot))
		}
	}
}
