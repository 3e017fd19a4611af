package signals

// #include "signals.h"
import "C"

import (
	"math/rand/v2"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/tasks"
	"jprof/internal/shared/options"
	"jprof/internal/shared/perfevent"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/kernel"
)

// perfTimers adds what only perf can give, where it is allowed and cheap: kernel frames, and samples between ticks
// where the sampler may not interrupt, or has no core of its own. Linux restarts a thread's perf timers each time that it
// gets a core, so a thread that switches often has none, unless the user has asked for perf.
type perfTimers struct {
	config  options.Config
	threads map[int]*perfThread // by slot
	used    bool
	// A kind of event that has been refused for want of privilege is not tried again.
	noKernel, noUser bool
}

type perfThread struct {
	id       int
	switches int
	sampling bool
	ring     *perfevent.Ring
	chains   map[kernel.Call][][]uint64
}

func newPerfTimers(c options.Config) perfTimers {
	never := c.Timer == options.SamplerTimer || !ticksWaitForUserMode(kernelVersion())
	return perfTimers{config: c, noKernel: never, noUser: never || c.Interval >= Tick()}
}

// CheckPerf says why timer=perf cannot work.
func CheckPerf() error {
	_, fd, err := clockEvent(":u", time.Second).Reserve()
	if err == nil {
		_ = unix.Close(fd)
	}
	return err
}

func clockEvent(mode string, period time.Duration) perfevent.Event {
	e, _ := perfevent.Resolve("cpu-clock" + mode) // every kernel has it
	e.Attr.Size, e.Attr.Sample = unix.PERF_ATTR_SIZE_VER3, uint64(period)
	e.Attr.Bits, e.Attr.Wakeup = e.Attr.Bits|unix.PerfBitWatermark, 1<<30 // nobody polls the ring
	return e
}

func (p *perfTimers) samples(slot int) bool {
	return p.threads[slot] != nil && p.threads[slot].sampling
}

func (p *perfTimers) adapt(threads []recording.Usage, span time.Duration) {
	before := p.threads
	p.threads = map[int]*perfThread{}
	asked := p.config.Timer == options.PerfTimer
	// The sampler stops a thread for half as long as perf does, unless it has to take that thread's core.
	var all time.Duration
	for _, u := range threads {
		all += u.Ran
	}
	crowded := all+span/4 > span*time.Duration(runtime.NumCPU())
	for _, u := range threads {
		thread, t := capture.Thread(u.Slot), before[u.Slot]
		if t == nil {
			t = &perfThread{}
		}
		if t.id != thread.ID() {
			t.stop(u.Slot)
			t.id, t.switches = thread.ID(), 0
		}
		// A thread keeps what it has for as long as it is busy.
		frames := !p.noKernel && (t.ring != nil || u.InSyscalls > u.Ran/5 || asked && u.InSyscalls > 0)
		sampling := !p.noUser && (t.sampling || asked || crowded || u.Kind == schema.NativeThread || flag(&C.jprof_watches[u.Slot].hold_off).Load() > 0)
		if !frames && !sampling || u.Ran < span/20 || checkSeccomp(p.config) != nil {
			continue
		}
		delete(before, u.Slot)
		p.threads[u.Slot] = t
		if !asked && t.switchesOften(thread, u.Ran) {
			t.stop(u.Slot)
			continue
		}
		if frames && t.ring == nil {
			p.startKernelFrames(t, thread)
		}
		if sampling {
			attr := clockEvent(":u", p.config.Interval).Attr
			t.sampling = bool(C.jprof_set_perf_timer(C.uint16_t(u.Slot), unsafe.Pointer(&attr)))
			p.noUser = !t.sampling && CheckPerf() != nil
		}
		p.used = p.used || t.sampling || t.ring != nil
	}
	for slot, t := range before {
		t.stop(slot)
	}
}

// switchesOften reports whether restarting a timer at each switch would take over a few thousandths of the thread's time.
func (t *perfThread) switchesOften(thread capture.Thread, ran time.Duration) bool {
	const leastBetween = time.Millisecond
	before := t.switches
	t.switches = tasks.Switches(thread.ID())
	if before == 0 {
		ran = thread.CPU()
	}
	return time.Duration(t.switches-before)*leastBetween > ran
}

// startKernelFrames opens an event that only writes to its ring, and so interrupts no call.
func (p *perfTimers) startKernelFrames(t *perfThread, thread capture.Thread) {
	const deepest, pages = 48, 8
	e := clockEvent(":k", max(p.config.Interval, Tick()))
	e.Attr.Size, e.Attr.Sample_max_stack = unix.PERF_ATTR_SIZE_VER5, deepest
	e.Attr.Sample_type, e.Attr.Sample_regs_user = kernel.SampleType, kernel.UserRegisters
	counter, err := e.Open(thread.ID(), -1, unix.PerfBitExcludeCallchainUser)
	p.noKernel = perfevent.Forbidden(err)
	if err != nil {
		return
	}
	defer counter.Close() // the ring keeps the event
	if ring, err := counter.Ring(pages); err == nil {
		t.ring, t.chains = ring, map[kernel.Call][][]uint64{}
	}
}

func (t *perfThread) stop(slot int) {
	if t.sampling {
		C.jprof_set_perf_timer(C.uint16_t(slot), nil)
	}
	if t.ring != nil {
		t.ring.Close()
	}
	t.sampling, t.ring, t.chains = false, nil, nil
}

// KernelChain draws one of the latest call chains that perf has seen under the same call of the same thread.
func (e *Engine) KernelChain(slot int, pc, sp uint64) []uint64 {
	const mostCalls, mostChains = 256, 64
	t := e.perf.threads[slot]
	if t == nil || t.ring == nil {
		return nil
	}
	t.ring.Drain(func(kind uint32, body []byte) {
		if call, chain := kernel.ParseSample(body); kind == unix.PERF_RECORD_SAMPLE && chain != nil {
			if len(t.chains) >= mostCalls {
				clear(t.chains)
			}
			known := t.chains[call]
			t.chains[call] = append(known[max(len(known)+1-mostChains, 0):], chain)
		}
	})
	if chains := t.chains[kernel.Call{PC: pc, SP: sp}]; len(chains) > 0 {
		return chains[rand.IntN(len(chains))]
	}
	return nil
}
