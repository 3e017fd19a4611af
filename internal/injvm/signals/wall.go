package signals

// #include "signals.h"
import "C"

import (
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/running"
	"jprof/internal/injvm/shim"
	"jprof/internal/unwind/sample"
)

// wallSampler looks at every Java thread once in each interval. One that is in Java is interrupted. One that is
// outside is copied once, and that sample stands until the thread has run.
type wallSampler struct {
	ticker        running.Ticker
	interval, now time.Duration
	ticks         int
	threads       []watched
	hashes        []capture.StateHash
}

type watched struct {
	serial    uint32
	open      bool // a sample stands for the thread
	activity  sample.Activity
	stateHash capture.StateHash
	cpu, ran  time.Duration // its CPU clock at that sample, and when it was last seen to have moved
}

// Only the CPU clock proves that a thread has not run, but reading it is a system call. The VM's own
// state shows nearly every change. So the clock is read for threads that have run lately, and for this
// many others at a tick.
const (
	clocksATick = 64
	lately      = 2 * time.Second
)

func startWall(interval time.Duration) *wallSampler {
	w := &wallSampler{interval: interval, now: capture.Clock()}
	shim.Go(func() { w.ticker.Run(interval, w.tick) })
	return w
}

func (w *wallSampler) tick(span time.Duration) {
	if shim.Dead() {
		return
	}
	slots := capture.Slots()
	w.threads = append(w.threads, make([]watched, max(slots-len(w.threads), 0))...)
	w.hashes = slices.Grow(w.hashes[:0], slots)[:slots]
	capture.HashStates(w.hashes)
	turns := 1 + slots/clocksATick
	for slot := range slots {
		w.look(capture.Thread(slot), span, (slot+w.ticks)%turns == 0)
	}
	w.now, w.ticks = w.now+span, w.ticks+1
}

func (w *wallSampler) look(thread capture.Thread, span time.Duration, turn bool) {
	t := &w.threads[thread]
	stateHash := w.hashes[thread]
	state := stateHash.State()
	if serial := thread.Serial(); serial != t.serial {
		w.close(thread)
		*t = watched{serial: serial}
	}
	switch state {
	case running.Opaque: // it has ended, or is not Java's
		w.close(thread)
		return
	case running.Executing:
		w.interrupt(thread, span)
		return
	case running.InNative:
		C.jprof_seen_in_native(C.uint16_t(thread))
	}
	same := t.open && stateHash == t.stateHash && t.activity != sample.Running
	if same && !turn && w.now-t.ran > lately {
		return
	}
	cpu := thread.CPU()
	t.stateHash = stateHash
	if t.open && cpu == t.cpu && t.activity != sample.Running {
		return
	}
	if t.open {
		t.ran = w.now
	}
	t.cpu, t.activity = cpu, activityOf(thread, state, cpu, cpu-t.cpu > span/8)
	if thread.WallFrom(w.now, t.activity) {
		t.open = true
	} else {
		w.interrupt(thread, span)
	}
}

// activityOf asks the kernel about a busy thread, which may just have lost its core to the sampler.
func activityOf(thread capture.Thread, state running.State, cpu time.Duration, busy bool) sample.Activity {
	switch {
	case state == running.Blocked:
		return sample.Waiting
	case thread.CPU() != cpu || busy && thread.Runnable():
		return sample.Running
	}
	return sample.InCall
}

func (w *wallSampler) close(thread capture.Thread) {
	if t := &w.threads[thread]; t.open {
		thread.WallUntil(w.now)
		t.open = false
	}
}

func (w *wallSampler) interrupt(thread capture.Thread, span time.Duration) {
	t := &w.threads[thread]
	w.close(thread)
	t.ran = w.now
	slot := C.uint16_t(thread)
	pending := (*atomic.Int64)(unsafe.Pointer(&C.jprof_watches[slot].pending_wall))
	// A thread with earlier time pending may still have a signal waiting, and real-time signals queue.
	first := pending.Add(int64(span)) == int64(span)
	if !first || !bool(C.jprof_interrupt(slot)) {
		C.jprof_interrupt_at_tick(slot)
	}
	C.jprof_seen_in_java(slot)
}
