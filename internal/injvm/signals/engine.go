// Package signals is the signal engine. It interrupts a thread wherever it is, so its samples have no
// safepoint bias, and the handler only copies. Its timer is perf where that sees kernel time, and
// otherwise a sampler thread that needs no privilege. It may import capture, options, perfevent, running and shim.
package signals

/*
#cgo CFLAGS: -D_GNU_SOURCE
#include "signals.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/capture"
	"jprof/internal/shared/options"
)

// offStep makes perf's period a little shorter than the interval. Programs have periods that are round
// numbers, as intervals are. This ratio is far from every simple fraction, so samples drift through
// all phases of such a period within about 40 of them, with no timer to set again.
const offStep = 1 - 1/41.618034

// Engine is a running signal engine.
type Engine struct {
	interval time.Duration
	timer    string
	sampler  *sampler
	wall     *wallSampler
	counters []*Counter
	paced    time.Time
}

// Start chooses a timer, and opens the table of threads. It closes the counters when it is done with them.
func Start(c options.Config, counters []*Counter) (_ *Engine, err error) {
	e := &Engine{interval: c.Interval, timer: options.SamplerTimer, counters: counters}
	defer func() {
		if err != nil {
			e.Stop()
		}
	}()
	timers := &C.jprof_timers
	*timers = C.struct_jprof_timers{interval: C.int64_t(c.Interval), period: C.int64_t(float64(c.Interval) * offStep), cpu: C.bool(c.Has(options.CPU))}
	if c.Timer != options.SamplerTimer && c.Has(options.CPU) {
		attr := perfAttr()
		switch err := probePerf(attr); {
		case err == nil:
			C.jprof_perf_install()
			timers.attr = *(*[len(timers.attr)]C.uint64_t)(unsafe.Pointer(&attr))
			timers.perf, e.timer = true, options.PerfTimer
			timers.spare_switches = C.bool(c.Timer == options.AutoTimer && samplerKeepsUp(c.Interval)) && C.jprof_sampler_install()
		case c.Timer == options.PerfTimer:
			return nil, fmt.Errorf("timer=perf cannot work here: %w; leave the option out", err)
		}
	}
	if (c.Has(options.Wall) || c.Has(options.CPU) && !bool(timers.perf)) && !bool(C.jprof_sampler_install()) {
		return nil, errors.New("every real-time signal is in use; use engine=safepoint")
	}
	e.startCounters()
	capture.SetEngine(unsafe.Pointer(&C.jprof_signal_engine))
	if c.Has(options.Wall) {
		e.wall = startWall(c.WallInterval)
	}
	return e, nil
}

// Tend starts the sampler once a thread needs it: with perf, that is when it switches often, or when
// descriptors or locked memory have run out.
func (e *Engine) Tend() {
	e.paceCounters()
	if e.sampler == nil && flag(&C.jprof_timers.wants_sampler).Load() != 0 && bool(C.jprof_sampler_install()) {
		e.sampler = startSampler(e.interval)
	}
}

// Stop ends the sampler. The timers end as the threads' slots are freed.
func (e *Engine) Stop() {
	if e.sampler != nil {
		e.sampler.ticker.Stop()
	}
	if e.wall != nil {
		e.wall.ticker.Stop()
	}
	for _, c := range e.counters {
		_ = unix.Close(c.anchor)
	}
}

// Comments describe the engine in a profile.
func (e *Engine) Comments() []string {
	timer := e.timer
	if timer == options.PerfTimer && e.sampler != nil {
		timer += ", and the sampler for threads that switch often or that perf refused"
	}
	return append([]string{"engine: " + options.Signal, "timer: " + timer}, e.counterComments()...)
}

func flag[T any](p *T) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(p)) }

func perfAttr() unix.PerfEventAttr {
	const removeOnExec, sigtrap, kernelFrames = unix.CBitFieldMaskBit36, unix.CBitFieldMaskBit37, 48
	return unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: unix.PERF_ATTR_SIZE_VER7,
		Sample_type: unix.PERF_SAMPLE_CALLCHAIN, Sample_max_stack: kernelFrames,
		// Nobody polls the ring, so it should wake nobody.
		Bits: removeOnExec | sigtrap | unix.PerfBitExcludeCallchainUser | unix.PerfBitWatermark, Wakeup: 1 << 30,
	}
}

func checkKernel() error {
	var name unix.Utsname
	var major, minor int
	if err := unix.Uname(&name); err != nil {
		return err
	}
	// Earlier kernels kill a process whose thread has the trap blocked.
	if _, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor); err != nil || major<<8|minor < 6<<8|1 {
		return errors.New("it needs Linux 6.1")
	}
	return nil
}

// probePerf checks that perf can send a trap for time in the kernel too.
func probePerf(attr unix.PerfEventAttr) error {
	if err := checkKernel(); err != nil {
		return err
	}
	attr.Bits, attr.Sample = attr.Bits|unix.PerfBitDisabled, uint64(time.Second)
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("perf_event_open: %w", err)
	}
	return unix.Close(fd)
}
