// Package calibrate finds out what a perf event really counts, in the manner of PAPI's Counter Analysis
// Toolkit. It runs microbenchmarks, called kernels as there, whose counts for each iteration are known, and
// compares the event's counts with the signature of each class.
package calibrate

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters/perf"
	"jprof/internal/shared/perfevent"
)

// MaxEvents is the most that one calibration takes.
const MaxEvents = 1024

// Each kernel runs at 1 to sizes times its length, repeats times over. batch is the number of
// hardware counters that every processor has free, so that nothing is multiplexed.
const sizes, repeats, batch = 4, 3, 2

// subject is an event that is being calibrated.
type subject struct {
	name    string
	event   perfevent.Event
	counter perfevent.Counter
	err     error
	rates   map[string]rate // by kernel
}

// Events calibrates perf events, or without names all those that work.
func Events(m perfevent.Machine, names []string) (*Report, error) {
	type outcome struct {
		report *Report
		err    error
	}
	done := make(chan outcome)
	go func() {
		runtime.LockOSThread() // never unlocked: the thread is pinned to a core, and ends with the goroutine
		var preemption unix.Sigset_t
		preemption.Val[0] = 1 << (unix.SIGURG - 1)
		_ = unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, nil) // or Go would interrupt the kernels
		report, err := onThisThread(m, names)
		done <- outcome{report, err}
	}()
	o := <-done
	return o.report, o.err
}

func onThisThread(m perfevent.Machine, names []string) (*Report, error) {
	subjects, err := choose(m, names)
	if err != nil {
		return nil, err
	}
	var working []*subject
	for _, s := range subjects {
		if s.err == nil {
			if s.counter, s.err = s.event.Open(0, -1, unix.PerfBitDisabled); s.err != nil {
				s.err = m.Explain(s.event, s.err)
				continue
			}
			defer s.counter.Close()
			working = append(working, s)
		}
	}
	if len(names) == 0 && len(working) > 0 {
		subjects = working
	}
	report := &Report{}
	var ran []kernel
	if len(working) > 0 {
		cpus, err := allowedCPUs()
		if err != nil {
			return nil, fmt.Errorf("cannot stay on one core: %w", err)
		}
		for _, k := range slices.Concat(processorKernels(), memoryKernels(m, cpus[0]), systemKernels(cpus)) {
			if len(batches(k, working)) == 0 {
				continue
			}
			row := Kernel{Name: k.name, Description: k.description}
			if row.Nanoseconds, err = measure(k, cpus[0], working); err != nil {
				row.Skipped = err.Error()
			} else {
				ran = append(ran, k)
			}
			report.Kernels = append(report.Kernels, row)
		}
	}
	for _, s := range subjects {
		report.Events = append(report.Events, s.judge(ran))
	}
	return report, nil
}

func choose(m perfevent.Machine, patterns []string) (subjects []*subject, err error) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	for _, pattern := range patterns {
		names, err := perf.Component{Machine: m}.Canonical(pattern)
		if err != nil {
			return nil, fmt.Errorf("only perf events can be calibrated: %w", err)
		}
		for _, name := range names {
			s := &subject{name: name, rates: map[string]rate{}}
			s.event, s.err = m.Resolve(name)
			if len(s.event.CPUs) > 0 {
				s.err = errors.New("it counts the whole machine, and not a kernel's thread")
			}
			subjects = append(subjects, s)
		}
		if len(subjects) > MaxEvents {
			return nil, fmt.Errorf("at most %d events can be calibrated at once", MaxEvents)
		}
	}
	return subjects, nil
}
