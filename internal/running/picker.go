// Package running finds, at random moments, the threads that are on a core. Each that it catches
// stands for one interval of CPU time. It imports nothing of ours.
package running

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// State is what the VM knows a thread to be doing.
type State uint8

// States of a thread.
const (
	Opaque    State = iota // the VM does not say
	Executing              // in Java or in the VM, so on a core or waiting for one
	InNative               // in a native method, which may be a blocking call
	Blocked                // waiting in the VM
)

// Threads is a table of threads, by slot. Its methods are in the order of their cost.
type Threads interface {
	Slots() int
	// Births names the slots that got a thread since the last call.
	Births(born func(slot int))
	// Look gives a number that changes with the slot's thread, or 0 for none.
	Look(slot int) (serial uint32, state State)
	// CPU is negative for a thread that is gone.
	CPU(slot int) time.Duration
	// Runnable asks the kernel whether the thread wants a core.
	Runnable(slot int) bool
	// Displaced returns a test, which asks the kernel whether the caller took a thread's core when it woke.
	Displaced(woke time.Time) func(slot int) bool
}

const (
	// A thread is hot, and examined at every tick, until it has used no CPU for this long.
	coolsAfter = time.Second
	// After this many catches, a thread's total is steered to its CPU clock.
	settled = 4
	// Cold threads are swept at a fixed rate, so a tick's work does not grow with their number.
	stateSweep, clockSweep = 10 * time.Microsecond, 250 * time.Microsecond // for each thread
)

type thread struct {
	serial           uint32
	hot              bool
	catches          int
	cpu, charged     time.Duration // on its CPU clock
	examined, active time.Duration // on the picker's clock
}

// waiter is a thread that has run since the last tick, and is not on a core now.
type waiter struct {
	slot          int
	ran, estimate time.Duration
	executing     bool
}

// Picker is not safe for concurrent use.
type Picker struct {
	table    Threads
	interval time.Duration
	now      time.Duration
	threads  []thread
	hot      []int
	waiters  []waiter

	nextState, nextClock int
}

// NewPicker returns a picker for ticks that are interval apart, on average.
func NewPicker(table Threads, interval time.Duration) *Picker {
	return &Picker{table: table, interval: interval}
}

// Tick calls caught for each thread that is running, with an estimate for Charge. span is
// the time that the tick stands for: the interval, or a multiple if ticks were missed.
func (p *Picker) Tick(span time.Duration, caught func(slot int, estimate time.Duration)) {
	woke := time.Now()
	p.now += span
	p.table.Births(p.heat)
	p.sweep()
	p.waiters = p.waiters[:0]
	p.hot = slices.DeleteFunc(p.hot, func(slot int) bool {
		p.threads[slot].hot = p.examine(slot, caught)
		return !p.threads[slot].hot
	})
	p.displaced(woke, caught)
}

func (p *Picker) thread(slot int) *thread {
	if slot >= len(p.threads) {
		p.threads = append(p.threads, make([]thread, slot+1-len(p.threads))...)
	}
	return &p.threads[slot]
}

func (p *Picker) heat(slot int) {
	if t := p.thread(slot); !t.hot {
		t.hot, t.active, p.hot = true, p.now, append(p.hot, slot)
	}
}

func (p *Picker) sweep() {
	slots := p.table.Slots()
	for range min(slots, max(32, int(p.interval/stateSweep))) {
		if p.nextState = (p.nextState + 1) % slots; !p.thread(p.nextState).hot {
			if _, state := p.table.Look(p.nextState); state == Executing {
				p.heat(p.nextState)
			}
		}
	}
	for range min(slots, max(2, int(p.interval/clockSweep))) {
		p.nextClock = (p.nextClock + 1) % slots
		if t := p.thread(p.nextClock); !t.hot {
			if serial, _ := p.table.Look(p.nextClock); serial != 0 && (serial != t.serial || p.table.CPU(p.nextClock) > t.cpu) {
				p.heat(p.nextClock)
			}
		}
	}
}

// examine reports whether the thread stays hot.
func (p *Picker) examine(slot int, caught func(int, time.Duration)) bool {
	t := &p.threads[slot]
	serial, state := p.table.Look(slot)
	if serial == 0 {
		return false
	}
	cpu := p.table.CPU(slot)
	if cpu < 0 {
		return false
	}
	known := serial == t.serial
	if !known {
		// Most threads that exist when sampling begins are idle, so a new one cools within a few ticks.
		*t = thread{serial: serial, cpu: max(cpu-p.interval, 0), charged: cpu, examined: p.now, active: p.now - coolsAfter + 4*p.interval}
	}
	ran, unseen := cpu-t.cpu, p.now-t.examined
	t.cpu, t.examined = cpu, p.now
	if ran <= 0 {
		return p.now-t.active < coolsAfter
	}
	if known {
		t.active = p.now
	}
	// A thread that was cold may have run for several ticks before the sweep came to it.
	estimate := max(p.interval, min(ran, unseen))
	if p.table.CPU(slot) > cpu {
		caught(slot, estimate)
	} else {
		p.waiters = append(p.waiters, waiter{slot, ran, estimate, state == Executing})
	}
	return true
}

// displaced catches the thread whose core the picker has taken, if any. Questions are dear, so it asks
// only of the likeliest: those in Java, and then those that have just run the most.
func (p *Picker) displaced(woke time.Time, caught func(int, time.Duration)) {
	const mostInJava, mostOthers = 8, 3
	tookItsCore := sync.OnceValue(func() func(int) bool { return p.table.Displaced(woke) })
	// One that runs again by now was only moving to another core, or making way for another of our threads.
	isDisplaced := func(slot int) bool { return tookItsCore()(slot) || p.table.CPU(slot) > p.threads[slot].cpu }
	inJava := 0
	for i, w := range p.waiters {
		if w.executing {
			p.waiters[i], p.waiters[inJava], inJava = p.waiters[inJava], w, inJava+1
		}
	}
	// Nothing makes up for a young thread's missed sample, and it has had little time to wait in odd places.
	isYoung := func(slot int) bool { return p.threads[slot].catches <= settled }
	w, ok := draw(p.waiters[:inJava], mostInJava, func(slot int) bool { return isYoung(slot) || isDisplaced(slot) })
	if !ok {
		w, ok = draw(p.waiters[inJava:], mostOthers, func(slot int) bool { return p.table.Runnable(slot) && isDisplaced(slot) })
	}
	if ok {
		caught(w.slot, w.estimate)
	}
}

// draw tests waiters in a random order, which favours those that have run more.
func draw(waiters []waiter, most int, test func(slot int) bool) (waiter, bool) {
	for range min(len(waiters), most) {
		var total time.Duration
		chosen := 0
		for i, w := range waiters {
			if total += w.ran; rand.N(total) < w.ran {
				chosen = i
			}
		}
		if w := waiters[chosen]; test(w.slot) {
			return w, true
		}
		waiters = slices.Delete(waiters, chosen, chosen+1)
	}
	return waiter{}, false
}

// Charge gives the weight of a sample of a caught thread.
// It steers a thread's total to its CPU clock, slowly. The whole difference would favour the end of
// each burst of work, and correcting a first catch would cheat the threads that never get a second.
func (p *Picker) Charge(slot int, estimate time.Duration) time.Duration {
	t, interval := &p.threads[slot], p.interval
	const gain = 16
	if t.catches++; t.catches > settled {
		// A difference beyond what chance explains is corrected in full: ticks have been late.
		difference := t.cpu - t.charged - estimate
		chance := max(-gain*interval, min(difference, gain*interval))
		estimate = max(estimate+chance/gain+difference-chance, interval/gain)
	}
	t.charged += estimate
	return estimate
}
