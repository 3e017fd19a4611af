package signals

// #include "signals.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/capture"
	"jprof/internal/shared/options"
	"jprof/internal/shared/perfevent"
)

// Counter is a perf event that this process may sample on.
type Counter struct {
	Name  string // as in the options
	event perfevent.Event
	// The first event of a kind patches the kernel's code, and the last one patches it back, which takes
	// milliseconds. This one stays open, so that no thread of the JVM's has either.
	reserved int
	taken    uint32 // samples, at the last look
}

// OpenCounter finds out whether an event can be sampled, or why not.
func OpenCounter(name string, config options.Config) (*Counter, error) {
	const removeOnExec, sigtrap = unix.CBitFieldMaskBit36, unix.CBitFieldMaskBit37
	e, err := perfevent.Resolve(name)
	if err = cmp.Or(err, checkSeccomp(config)); err != nil {
		return nil, err
	}
	if safe := trapsAreSafe(kernelVersion()); !safe && e.KernelOnly {
		return nil, errors.New("it happens in the kernel, where sampling it can harm the JVM before Linux 6.12.24, 6.13.12 or 6.14.3; use jprof stat")
	} else if !safe {
		e = e.UserOnly()
	}
	e.Attr.Size, e.Attr.Bits, e.Attr.Wakeup = unix.PERF_ATTR_SIZE_VER7, e.Attr.Bits|unix.PerfBitWatermark, 1<<30 // nobody polls the ring
	e.Attr.Sample_type, e.Attr.Sample = unix.PERF_SAMPLE_READ, 1<<20
	e.Attr.Read_format = unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING
	c := &Counter{Name: name}
	c.event, c.reserved, err = e.Reserve()
	if c.event.Attr.Bits&unix.PerfBitExcludeKernel == 0 {
		c.event.Attr.Bits |= removeOnExec | sigtrap
	}
	return c, err
}

// echoes begin the names of the tracepoints that taking a sample passes.
var echoes = []string{
	"raw_syscalls:", "signal:", "exceptions:", "kmem:", "x86_fpu:", "rseq:", "rcu:", "lock:", "irq_vectors:", "msr:", "preemptirq:",
	"syscalls:sys_enter_rt_sigreturn", "syscalls:sys_exit_rt_sigreturn", "syscalls:sys_enter_clock_gettime", "syscalls:sys_exit_clock_gettime",
}

// periodBits gives the range of a counter's periods, as powers of two. An event of the kernel's takes so
// long that a sample at every thousandth costs little, and no method is off by more than that.
func periodBits(e perfevent.Event) (least, most int) {
	const kernelMost = 10
	software := func(configs ...uint64) bool {
		return e.Attr.Type == unix.PERF_TYPE_SOFTWARE && slices.Contains(configs, e.Attr.Config)
	}
	switch {
	case software(unix.PERF_COUNT_SW_CPU_CLOCK, unix.PERF_COUNT_SW_TASK_CLOCK) || strings.HasPrefix(e.Name, "sched:sched_stat_"): // nanoseconds
		return 20, 30
	case software(unix.PERF_COUNT_SW_PAGE_FAULTS, unix.PERF_COUNT_SW_PAGE_FAULTS_MIN):
		return 3, kernelMost // an instruction may have to fault again after a sample
	case slices.ContainsFunc(echoes, func(prefix string) bool { return strings.HasPrefix(e.Name, prefix) }):
		return 7, kernelMost
	case e.Attr.Type == unix.PERF_TYPE_SOFTWARE || e.Attr.Type == unix.PERF_TYPE_TRACEPOINT:
		return 0, kernelMost
	}
	return 16, 34 // a sample takes thousands of instructions itself
}

// primeBelow is a period that no loop of the program's falls into step with.
func primeBelow(bits int) int64 {
	n := int64(1)<<bits - 1
	for divisor := int64(3); divisor*divisor <= n; divisor += 2 {
		if n%divisor == 0 {
			n, divisor = n-2, 1
		}
	}
	return max(n, 1)
}

// startCounters must come before the table of threads is opened.
func (e *Engine) startCounters() {
	all := &C.jprof_counters
	all.count = C.uint32_t(len(e.counters))
	if len(e.counters) == 0 {
		return
	}
	all.spacing, e.paced = C.int64_t(min(e.interval, 10*time.Millisecond)/4), time.Now()
	for i, c := range e.counters {
		to := &all.counter[i]
		*to = C.struct_jprof_counter{attr: *(*[len(to.attr)]C.uint64_t)(unsafe.Pointer(&c.event.Attr)), since: C.int64_t(capture.Clock())}
		if c.event.Attr.Bits&unix.PerfBitExcludeKernel == 0 {
			C.jprof_install_trap_handler()
		}
		for bits, most := periodBits(c.event); bits <= most; bits++ {
			if period := C.int64_t(primeBelow(bits)); to.steps == 0 || period != to.periods[to.steps-1] {
				to.periods[to.steps] = period
				to.steps++
			}
		}
	}
	capture.Touch()
}

// paceCounters halves the period of a counter whose samples have become rare.
func (e *Engine) paceCounters() {
	const rare = 8 // times the spacing
	if len(e.counters) == 0 || time.Since(e.paced) < time.Second {
		return
	}
	enough := uint32(time.Since(e.paced) / (rare * time.Duration(C.jprof_counters.spacing)))
	e.paced = time.Now()
	for i, c := range e.counters {
		shared := &C.jprof_counters.counter[i]
		taken, step := flag(&shared.taken).Load(), flag(&shared.step).Load()
		if taken-c.taken < enough && step > 0 {
			flag(&shared.step).CompareAndSwap(step, step-1)
		}
		c.taken = taken
	}
}

func (e *Engine) counterComments() (comments []string) {
	for i, c := range e.counters {
		if c.event.Name != c.Name {
			comments = append(comments, fmt.Sprintf("note: %s leaves out what happens in the kernel, which this user may not count or this kernel cannot sample safely", c.Name))
		}
		if flag(&C.jprof_counters.counter[i].throttled).Load() != 0 {
			comments = append(comments, fmt.Sprintf("note: %s is too low, because the kernel has throttled it; raise kernel.perf_event_max_sample_rate", c.Name))
		}
		if refused := flag(&C.jprof_counters.counter[i].refused).Load(); refused != 0 {
			comments = append(comments, fmt.Sprintf("note: %s leaves out %d threads that perf refused; raise ulimit -l and ulimit -n", c.Name, refused))
		}
	}
	return comments
}
