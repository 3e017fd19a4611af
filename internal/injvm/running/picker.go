// Package running finds, at random moments, the Java threads that are on a core. It needs no signals.
package running

import (
	"math/rand/v2"
	"slices"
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
	// Started names the slots that have got a thread since the last call.
	Started(each func(slot int))
	// NextExecuting gives the first slot of a range whose thread is Executing, or the range's end.
	NextExecuting(from, end int) int
	// Look gives a number that changes with the slot's thread, or 0 for none.
	Look(slot int) (serial uint32, state State)
	// CPU is negative for a thread that is gone.
	CPU(slot int) time.Duration
	// Runnable asks the kernel whether the thread wants a core.
	Runnable(slot int) bool
	// Displaced asks the kernel whether the caller took a thread's core when it woke. It is true if that is unknown.
	Displaced(slot int, awake time.Duration) bool
}

// A thread is young until it has been caught this often.
const youngUntil = 4

type thread struct {
	serial           uint32
	hot              bool
	catches          int
	cpu              time.Duration // on its CPU clock
	examined, active time.Duration // on the picker's clock
}

// waiter is a thread that has run since it was last examined.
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
	sweeper
}

// NewPicker returns a picker for ticks that are interval apart, on average.
func NewPicker(table Threads, interval time.Duration) *Picker {
	return &Picker{table: table, interval: interval, sweeper: sweeper{timeout: coolsAfter}}
}

// Tick calls caught for each thread that is running, with an estimate of the CPU time that this stands for. span is
// the time that the tick stands for: the interval, or a multiple if ticks were missed.
func (p *Picker) Tick(span time.Duration, caught func(slot int, estimate time.Duration)) {
	woke := time.Now()
	p.now += span
	p.table.Started(p.heat)
	p.waiters = p.waiters[:0]
	p.hot = slices.DeleteFunc(p.hot, func(slot int) bool {
		p.threads[slot].hot = p.examine(slot, caught)
		return !p.threads[slot].hot
	})
	p.sweep(func(slot int) { // at once, since its burst may be shorter than the sweep
		if p.examine(slot, caught) {
			p.heat(slot)
		}
	})
	if w, ok := p.displaced(woke); ok {
		p.catch(w, caught)
	}
}

func (p *Picker) catch(w waiter, caught func(int, time.Duration)) {
	p.threads[w.slot].catches++
	caught(w.slot, w.estimate)
}

func (p *Picker) thread(slot int) *thread {
	if slot >= len(p.threads) {
		p.threads = append(p.threads, make([]thread, slot+1-len(p.threads))...)
	}
	return &p.threads[slot]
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
		*t = thread{serial: serial, hot: t.hot, cpu: max(cpu-p.interval, 0), examined: p.now, active: p.now - coolsAfter + 4*p.interval}
	}
	ran, unseen := cpu-t.cpu, p.now-t.examined
	t.cpu, t.examined = cpu, p.now
	if ran <= 0 && state == Opaque { // only the slower sweep would find it again
		return p.now-t.active < coolsAfter
	} else if ran <= 0 {
		return p.now-t.active < p.timeout
	}
	if known {
		t.active = p.now
	}
	w := waiter{slot, ran, max(p.interval, min(ran, unseen)), state == Executing}
	if p.table.CPU(slot) > cpu {
		p.catch(w, caught)
	} else {
		p.waiters = append(p.waiters, w)
	}
	return true
}

// displaced finds the thread whose core the picker has taken, if any. Questions are expensive, so it asks
// only of the likeliest: those in Java, and then those that have just run the most.
func (p *Picker) displaced(woke time.Time) (waiter, bool) {
	const mostInJava, mostOthers = 8, 3
	// One that runs again by now was only moving to another core, or making way for another of our threads.
	isDisplaced := func(slot int) bool {
		return p.table.Displaced(slot, time.Since(woke)) || p.table.CPU(slot) > p.threads[slot].cpu
	}
	inJava := 0
	for i, w := range p.waiters {
		if w.executing {
			p.waiters[i], p.waiters[inJava], inJava = p.waiters[inJava], w, inJava+1
		}
	}
	// Nothing makes up for a young thread's missed sample, and it has had little time to wait in odd places.
	isYoung := func(w waiter) bool { return p.threads[w.slot].catches <= youngUntil }
	w, ok := draw(p.waiters[:inJava], mostInJava, func(w waiter) bool { return isYoung(w) || isDisplaced(w.slot) })
	if !ok {
		w, ok = draw(p.waiters[inJava:], mostOthers, func(w waiter) bool { return p.table.Runnable(w.slot) && isDisplaced(w.slot) })
	}
	return w, ok
}

// draw tests waiters in a random order, which favours those that have run more.
func draw(waiters []waiter, most int, test func(waiter) bool) (waiter, bool) {
	for range min(len(waiters), most) {
		var total time.Duration
		chosen := 0
		for i, w := range waiters {
			if total += w.ran; rand.N(total) < w.ran {
				chosen = i
			}
		}
		if w := waiters[chosen]; test(w) {
			return w, true
		}
		waiters = slices.Delete(waiters, chosen, chosen+1)
	}
	return waiter{}, false
}
