package signals

// #include "signals.h"
import "C"

import (
	"sync/atomic"
	"time"
	"unsafe"

	"jprof/internal/capture"
	"jprof/internal/running"
	"jprof/internal/shim"
)

// sampler is the timer that needs no privilege. It decides when, and how much each sample weighs.
// How it takes one depends on what a signal could do to the thread:
//
//   - In native code a signal could interrupt a call. The Java frames stand still there, so the
//     sampler copies them itself, and the kernel's ticks supply native frames.
//   - In Java it sends a signal.
//   - A thread that often calls out could enter a call while that signal is under way. Its time in
//     Java goes to the samples that the kernel's ticks take.
type sampler struct {
	capture.Table
	ticker   running.Ticker
	interval time.Duration
	now      time.Duration
	threads  []sampled
}

type sampled struct {
	serial    uint32
	calls     int           // how often it was caught in a native call
	waryUntil time.Duration // it gets no signal before this
	unpaid    time.Duration // time in native calls that were too short to copy
}

func startSampler(interval time.Duration) *sampler {
	s := &sampler{interval: interval}
	picker := running.NewPicker(s, interval)
	shim.Go(func() {
		s.ticker.Run(interval, func(span time.Duration) {
			if s.now += span; !shim.Dead() {
				picker.Tick(span, s.caught)
			}
		})
	})
	return s
}

// Look hides the threads that perf watches, and notes those that are in a native call.
func (s *sampler) Look(slot int) (uint32, running.State) {
	if flag(&C.jprof_watches[slot].by_sampler).Load() == 0 {
		return 0, running.Opaque
	}
	serial, state := s.Table.Look(slot)
	if slot >= len(s.threads) {
		s.threads = append(s.threads, make([]sampled, slot+1-len(s.threads))...)
	}
	t := &s.threads[slot]
	if t.serial != serial {
		*t = sampled{serial: serial}
	}
	if state == running.InNative {
		// Each sighting counts for longer, so start-up is soon forgotten and a habit is not.
		const ticksEach, most = 8, 512
		t.calls = min(t.calls+1, most)
		t.waryUntil = s.now + time.Duration(t.calls*ticksEach)*s.interval
	}
	return serial, state
}

func (s *sampler) caught(slot int, weight time.Duration) {
	thread, t, watch := capture.Thread(slot), &s.threads[slot], &C.jprof_watches[slot]
	state := thread.State()
	if state == running.Opaque && !thread.IsVMs() {
		thread.NotJava(weight)
		C.jprof_sampler_tick(C.uint16_t(slot))
		return
	}
	if state == running.InNative || state == running.Blocked {
		if t.unpaid += weight; thread.Copy(t.unpaid) {
			t.unpaid = 0
		}
		C.jprof_sampler_tick(C.uint16_t(slot))
		return
	}
	owed := time.Duration((*atomic.Int64)(unsafe.Pointer(&watch.owed)).Add(int64(weight)))
	// Short bursts that start from a timer can fall between all of the kernel's ticks.
	overdue := owed > 16*max(s.interval, 4*time.Millisecond)
	if s.now < t.waryUntil && !overdue {
		flag(&watch.ticks_pay).Store(1)
		C.jprof_sampler_tick(C.uint16_t(slot))
		return
	}
	if !overdue {
		flag(&watch.ticks_pay).Store(0)
	}
	if owed > 0 {
		C.jprof_sampler_signal(C.uint16_t(slot))
	}
}
