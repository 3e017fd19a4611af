package signals

// #include "signals.h"
import "C"

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/running"
	"jprof/internal/injvm/shim"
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
	serial uint32
	habit
	unpaid time.Duration // time in native calls that were too short to copy
}

// habit tells whether a thread calls native code so often that it should get no signal.
type habit struct {
	calls     int // how often it was seen in a native call
	waryUntil time.Duration
}

// sawCall counts each sighting for longer than the last, so start-up is soon forgotten and a habit is not.
func (h *habit) sawCall(now, interval time.Duration) {
	const ticksEach, most = 8, 512
	h.calls = min(h.calls+1, most)
	h.waryUntil = now + time.Duration(h.calls*ticksEach)*interval
}

// overdue reports whether the kernel's ticks have left so much time unsampled that they cannot be
// relied on: short bursts that start from a timer can fall between all of them.
func overdue(owed, interval time.Duration) bool { return owed > 16*max(interval, 4*time.Millisecond) }

// samplerKeepsUp reports whether the sampler could give any thread a sample in each interval.
func samplerKeepsUp(interval time.Duration) bool {
	var tick unix.Timespec
	return unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &tick) == nil && interval >= time.Duration(tick.Nano())
}

func owe(debt *C.int64_t, more time.Duration) time.Duration {
	return time.Duration((*atomic.Int64)(unsafe.Pointer(debt)).Add(int64(more)))
}

func startSampler(interval time.Duration) *sampler {
	s := &sampler{interval: interval}
	picker := running.NewPicker(s, interval)
	shim.Go(func() {
		s.ticker.Run(interval, func(span time.Duration) {
			if s.now += span; !shim.Dead() {
				picker.Tick(span, func(slot int, estimate time.Duration) { s.caught(slot, picker.Charge(slot, estimate)) })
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
		t.sawCall(s.now, s.interval)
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
	owed := owe(&watch.owed, weight)
	late := overdue(owed, s.interval)
	if s.now < t.waryUntil && !late {
		flag(&watch.ticks_pay).Store(1)
		C.jprof_sampler_tick(C.uint16_t(slot))
		return
	}
	if !late {
		flag(&watch.ticks_pay).Store(0)
	}
	if owed > 0 {
		C.jprof_sampler_signal(C.uint16_t(slot))
	}
}
