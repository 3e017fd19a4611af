//go:build jproftest

package main

// #include "../jvmti/calls.h"
import "C"

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/session"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/output"
	"jprof/internal/testutil/replay"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
	"jprof/jvmti"
	"jprof/stacktrace"
)

// checker unwinds each sample again with an unwinder of its own, and prints "agree" or "differ" for each
// comparison. The hooks are:
//
//   - full: an incremental walk against a full one
//   - oracle: the Java frames of a suspended thread against JVMTI's; needs engine=safepoint
//   - save=FILE: no comparison, but some samples of the main thread and of virtual ones go to a file for replay
//   - saveall=FILE: the same for the first 2,500 samples of all threads, for benchmarks
//   - late: no comparison, but each batch waits, as it does when the agent gets no core
type checker struct {
	capture.Reader
	process   replay.Process
	stubs     jvmti.Stubs
	unwinder  *replay.Unwinder
	histories map[int]*stacktrace.History
	main      int
	saved     replay.Saved
	seen      int      // the samples that could have been saved
	oracle    sync.Map // an answer, by the weight that marks its sample
}

// answer is JVMTI's frames of a thread that waits until its sample has been unwound.
type answer struct {
	want    []string
	unwound chan struct{}
}

// lateReader lets the VM run on between the taking of samples and their unwinding.
type lateReader struct{ capture.Reader }

func (r lateReader) NextRound() {
	time.Sleep(100 * time.Millisecond)
	r.Reader.NextRound()
}

func init() {
	if hook == "late" {
		session.Intercept = func(r capture.Reader) capture.Reader { return lateReader{r} }
	}
	if hook != "full" && hook != "oracle" && hook != "save" && hook != "saveall" {
		return
	}
	c := &checker{process: replay.Process{Symbols: map[string]uint64{}, LinkList: shim.LinkList()}, histories: map[int]*stacktrace.History{}}
	session.Intercept = func(r capture.Reader) capture.Reader {
		c.Reader = r
		if c.unwinder == nil {
			c.unwinder = must(c.process.NewUnwinder(shim.Memory{}, jvmti.Symbol))
			if hook == "oracle" {
				shim.Go(c.askJVMTI)
			}
		}
		return c
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *checker) NextRound() {
	stubs := c.stubs.New()
	c.process.Stubs = append(c.process.Stubs, stubs...)
	c.unwinder.VM.AddStubs(stubs)
	c.unwinder.NextRound()
	c.Reader.NextRound()
}

func (c *checker) Thread(slot int, kind, name string) {
	if name == "main" {
		c.main = slot
	}
	c.Reader.Thread(slot, kind, name)
}

func (c *checker) Sample(s *sample.Record) {
	c.Reader.Sample(s)
	if s.Marker != "" || s.Event != sample.CPU {
		return
	}
	if c.histories[s.Slot] == nil {
		c.histories[s.Slot] = &stacktrace.History{}
	}
	leaf := c.unwinder.Unwind(&s.Sample, c.histories[s.Slot]).Leaf
	switch expected, marked := c.oracle.LoadAndDelete(time.Duration(s.Weight)); {
	case hook == "full":
		compare(c.unwinder.Stack(leaf, false), c.unwinder.Stack(c.unwinder.Unwind(&s.Sample, &stacktrace.History{}).Leaf, false))
	case marked:
		close(expected.(answer).unwound)
		compare(c.unwinder.Stack(leaf, true), expected.(answer).want)
	case hook == "save" && (s.Slot == c.main || s.Mounted != 0):
		c.save(s, 1200, 400) // the program warms up first
	case hook == "saveall":
		c.save(s, 0, 2500)
	}
}

func compare(got, want []string) {
	if slices.Equal(got, want) {
		shim.Say("agree %d", len(got))
	} else {
		shim.Say("differ\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func (c *checker) save(s *sample.Record, skipped, kept int) {
	c.seen++
	if c.seen > skipped && c.seen <= skipped+kept {
		c.saved.Add(s)
	}
	if c.seen == skipped+kept {
		must(0, c.saved.Record(c.process, shim.Memory{}, jvmti.Symbol))
		must(0, must(output.New(hookArgument)).Write(c.saved.Write))
	}
}

// askJVMTI suspends the main thread again and again, and takes its stack both ways.
func (c *checker) askJVMTI() {
	runtime.LockOSThread()
	env := must(jvmti.Attach())
	for _, capability := range []jvmti.Capability{jvmti.CanSuspend, jvmti.CanGetSourceFileName, jvmti.CanGetLineNumbers} {
		must(0, env.Take(capability))
	}
	buffer := make([]jvmti.Frame, stacktrace.MaxDepth)
	for mark := time.Duration(1); ; mark++ {
		time.Sleep(time.Millisecond)
		slot := capture.Thread(c.main)
		thread := jvmti.Thread(slot.Ref())
		if thread == 0 || C.jprof_SuspendThread(C.jthread(thread)) != C.JVMTI_ERROR_NONE {
			continue
		}
		// JVMTI's walk comes first: on JDK 8 and 11, only that waits for the thread to stop.
		trace, _ := env.Stack(thread, buffer)
		a := answer{unwound: make(chan struct{})}
		for _, f := range trace {
			function, lines, _ := env.Method(f.Method)
			a.want = append(a.want, replay.Describe(function, frames.LineAt(lines, int(max(f.BCI, 0)))))
		}
		// With so many safepoints, their sweeper would free the code of a thread that had gone on.
		c.oracle.Store(mark, a)
		if len(trace) > 0 && slot.Copy(mark) {
			capture.Wake()
			select {
			case <-a.unwound:
			case <-time.After(time.Second): // the recording has ended
			}
		}
		C.jprof_ResumeThread(C.jthread(thread))
	}
}
