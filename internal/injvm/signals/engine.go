// Package signals is the signal engine. It interrupts a thread wherever it is, so its samples have no safepoint bias,
// and the handler only copies. The kernel's ticks take the samples (ticks.c). Where they are not enough, a thread also
// gets the sampler thread's attention (sampler.c) or a perf event (perf.go).
package signals

/*
#cgo CFLAGS: -D_GNU_SOURCE
#include "signals.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
)

// offStep makes the timers' period a little shorter than the interval. Programs have periods that are round
// numbers, as intervals are. This ratio is far from every simple fraction, so samples drift through such a period.
const offStep = 1 - 1/41.618034

// Engine is a running signal engine.
type Engine struct {
	interval time.Duration
	signal   uint32
	sampler  chan struct{} // closed when the sampler thread has ended; nil until it starts
	perf     perfTimers
	wall     *wallSampler
	counters []*Counter
	paced    time.Time

	// What the profile's comments tell.
	inStep bool // a thread has been in step with the ticks
	slower bool // a thread has had only ticks, although the interval is shorter
	deaf   bool // no signal is left
}

// Tick is the time between the kernel's ticks.
func Tick() time.Duration {
	var tick unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &tick)
	return time.Duration(tick.Nano())
}

// Start opens the table of threads, each of which then gets its timers. It closes the counters when it is done with them.
func Start(c options.Config, counters []*Counter) (*Engine, error) {
	e := &Engine{interval: c.Interval, counters: counters, perf: newPerfTimers(c)}
	for i := range counters {
		if !C.jprof_reserve_counter(C.uint32_t(i)) {
			e.Stop()
			return nil, errors.New("there is no memory for perf events")
		}
	}
	if !C.jprof_keep_signal() {
		e.Stop()
		return nil, errors.New("every signal that it could use is taken; use engine=safepoint")
	}
	timers := &C.jprof_timers
	e.signal = flag(&timers.signal).Load()
	timers.interval, timers.tick, timers.period, timers.thinned = C.int64_t(c.Interval), C.int64_t(Tick()), 0, 0
	// Each timer takes one of the user's queued signals, which the JDK needs too.
	var signals unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_SIGPENDING, &signals)
	timers.most, timers.refused = C.uint64_t(signals.Cur/2), 0
	timers.user_ticks_only = C.bool(!ticksWaitForUserMode(kernelVersion()))
	if c.Has(options.CPU) {
		timers.period = C.int64_t(max(time.Duration(float64(c.Interval)*offStep), Tick()))
	}
	e.startCounters()
	capture.SetEngine(unsafe.Pointer(&C.jprof_signal_engine))
	if c.Has(options.Wall) {
		e.wall = startWall(c.WallInterval)
	}
	return e, nil
}

// Poll moves to another signal if a library has taken ours.
func (e *Engine) Poll() {
	e.paceCounters()
	e.deaf = !bool(C.jprof_keep_signal()) || e.deaf
	if signal := flag(&C.jprof_timers.signal).Load(); signal != e.signal {
		e.signal = signal
		C.jprof_restart_timers()
	}
}

// Adapt gives each thread the timers that suit how it has used the CPU in the last span.
func (e *Engine) Adapt(threads []recording.Usage, span time.Duration) {
	s := &C.jprof_sampler
	modes, period := map[int]uint32{}, time.Duration(0)
	e.perf.adapt(threads, span)
	for _, u := range threads {
		if u.Kind != schema.JavaThread {
			capture.Thread(u.Slot).SetKind(u.Kind)
		}
		if mode := e.modeFor(u, span); mode == C.JPROF_CHECK_TICKS {
			modes[u.Slot], period = mode, cmp.Or(period, C.JPROF_INTERVALS_TO_A_CHECK*e.interval)
		} else if mode != C.JPROF_TICKS_ONLY {
			modes[u.Slot], period = mode, e.interval
		}
	}
	for _, slot := range s.slots[:s.count] {
		flag(&C.jprof_watches[slot].mode).Store(modes[int(slot)])
	}
	count := 0
	for slot, mode := range modes {
		flag(&C.jprof_watches[slot].mode).Store(mode)
		s.slots[count] = C.uint16_t(slot)
		count++
	}
	flag(&s.count).Store(uint32(count))
	C.jprof_set_sampler_period(C.int64_t(period))
	if period != 0 && e.sampler == nil {
		e.sampler = make(chan struct{})
		shim.Go(func() {
			defer close(e.sampler)
			C.jprof_run_sampler()
		})
	}
}

// modeFor spends wake-ups of the sampler only on threads that use enough of a core to be worth them.
func (e *Engine) modeFor(u recording.Usage, span time.Duration) uint32 {
	java, share := u.Kind == schema.JavaThread, u.Ran.Seconds()/span.Seconds()
	switch {
	case u.Kind == schema.NativeThread || share < 0.01 || !java && share < 0.1 || e.perf.samples(u.Slot):
	case java && u.InStep:
		e.inStep = true
		return C.JPROF_REPLACE_TICKS
	case flag(&C.jprof_watches[u.Slot].hold_off).Load() > uint32(u.Ran/time.Duration(C.jprof_timers.period)):
		e.slower = e.slower || e.interval < Tick() && span > 100*time.Millisecond // it makes calls too often to be interrupted soon
	case e.interval < Tick():
		return C.JPROF_BETWEEN_TICKS
	case java && share >= 0.1:
		return C.JPROF_CHECK_TICKS
	}
	return C.JPROF_TICKS_ONLY
}

// Stop ends the agent's own threads. The timers end as the threads' slots are freed.
func (e *Engine) Stop() {
	if e.sampler != nil {
		C.jprof_set_sampler_period(-1)
		<-e.sampler
	}
	flag(&C.jprof_sampler.count).Store(0)
	if e.wall != nil {
		e.wall.ticker.Stop()
	}
	e.perf.adapt(nil, 1)
	for _, c := range e.counters {
		_ = unix.Close(c.reserved)
	}
}

// Comments describe the engine in a profile.
func (e *Engine) Comments() []string {
	timer := "ticks"
	if e.sampler != nil {
		timer = options.SamplerTimer + ", " + timer
	}
	if e.perf.used {
		timer = options.PerfTimer + ", " + timer
	}
	if e.inStep {
		timer += "; some threads ran in step with the ticks, and were sampled at random moments"
	}
	comments := []string{"engine: " + options.Signal, "timer: " + timer}
	note := func(applies bool, text string) {
		if applies {
			comments = append(comments, "note: "+text)
		}
	}
	cpu := C.jprof_timers.period != 0
	note(cpu && flag(&C.jprof_timers.thinned).Load() != 0, "samples cost too much at this interval, so fewer were taken; each stands for those left out")
	note(cpu && bool(C.jprof_timers.user_ticks_only), fmt.Sprintf("time in the kernel is under %s, because before Linux 5.10 a sample could interrupt a system call", schema.NotSampled))
	note(flag(&C.jprof_timers.refused).Load() != 0, "some threads got no timer, and so have few samples or none; raise ulimit -i")
	note(e.slower, fmt.Sprintf("threads that make system calls were sampled only every %v, since a signal could cut a call short and perf was forbidden or too expensive", Tick()))
	note(e.deaf, "other libraries took every signal that the timers could use, so samples stopped")
	return append(comments, e.counterComments()...)
}

func flag[T any](p *T) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(p)) }
