// Package safepoint is the engine of partial safepoints (Hofer, Gnedt and Mössenböck, ICPE 2015) on a
// stock JVM. At each tick it stops a few of the threads that are running, one at a time, through
// HotSpot's thread-local handshakes. It uses no signals, and sees a thread only where it polls.
package safepoint

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../build/include
#include "pause.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/running"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
	"jprof/jvmti"
)

// firstWithHandshakes is the oldest supported JDK that can stop one thread alone for JVMTI.
const firstWithHandshakes = 17

// Engine is a running safepoint engine.
type Engine struct {
	ticker running.Ticker
	most   int    // threads to stop at one tick
	stacks string // the way in which they are taken
	note   string
	ended  chan struct{}

	// These belong to the ticker's goroutine.
	env     jvmti.Env
	mounts  jvmti.Mounts
	picker  *running.Picker
	tracer  *tracer
	running []target
}

// target is a running thread, and the CPU time that its sample stands for.
type target struct {
	slot capture.Thread
	// A thread that ends clears the slot's reference, and JVMTI takes none for the caller's own.
	thread jvmti.Thread
	weight time.Duration
}

// Start begins to sample into to, and opens the table of threads. unknown says why the VM's stacks
// cannot be read, or is nil.
func Start(c options.Config, to *recording.Recording, unknown error) (*Engine, error) {
	e := &Engine{most: cmp.Or(c.Threads, runtime.NumCPU()), stacks: c.Stacks, ended: make(chan struct{})}
	started := make(chan error)
	shim.Go(func() {
		runtime.LockOSThread()
		var err error
		if e.env, err = jvmti.Attach(); err == nil {
			e.prepare(c, to, unknown)
		}
		if started <- err; err != nil {
			return
		}
		defer close(e.ended)
		defer e.env.Detach()
		e.ticker.Run(c.Interval, e.tick)
		e.dropRetired()
		e.env.Release(jvmti.CanSuspend)
	})
	return e, <-started
}

func (e *Engine) prepare(c options.Config, to *recording.Recording, unknown error) {
	if e.stacks == options.CopyStacks || e.stacks == options.AutoStacks {
		if cause := e.whyNotCopy(unknown); cause != nil {
			e.stacks, e.note = options.JVMTIStacks, fmt.Sprintf("taking stacks at safepoints through JVMTI, because %v", cause)
			shim.Say("%s", e.note)
		}
	}
	e.mounts, e.picker = e.env.Mounts(), running.NewPicker(&capture.Table{}, c.Interval)
	if e.stacks != options.CopyStacks {
		e.tracer = newTracer(e.env, to, e.stacks == options.GlobalStacks)
	}
	capture.SetEngine(unsafe.Pointer(&C.jprof_safepoint_engine))
}

// whyNotCopy takes can_suspend only now, in the live phase: a debugger that found it taken at its own
// start would end the JVM.
func (e *Engine) whyNotCopy(unknown error) error {
	switch {
	case unknown != nil:
		return unknown
	case e.env.Version() < firstWithHandshakes:
		return fmt.Errorf("JDK %d cannot stop one thread alone", e.env.Version())
	case e.env.Take(jvmti.CanSuspend) != nil:
		return errors.New("another agent, such as a debugger, holds the right to suspend threads")
	}
	return nil
}

func (e *Engine) tick(span time.Duration) {
	if shim.Dead() {
		return
	}
	e.dropRetired()
	e.running = e.running[:0]
	e.picker.Tick(span, func(slot int, estimate time.Duration) {
		t := capture.Thread(slot)
		if thread := jvmti.Thread(t.Ref()); thread != 0 {
			e.running = append(e.running, target{t, thread, estimate})
		}
	})
	if chosen := choose(e.running, e.most); len(chosen) > 0 {
		e.env.WithLocalFrame(func() { e.sample(chosen) })
	}
}

// choose draws at most k threads, each as likely as any other, and raises their weights by that chance.
func choose(threads []target, k int) []target {
	rand.Shuffle(len(threads), func(i, j int) { threads[i], threads[j] = threads[j], threads[i] })
	chosen := threads[:min(k, len(threads))]
	for i := range chosen {
		chosen[i].weight = chosen[i].weight * time.Duration(len(threads)) / time.Duration(len(chosen))
	}
	return chosen
}

func (e *Engine) sample(chosen []target) {
	chosen = slices.DeleteFunc(chosen, func(t target) bool {
		if e.stacks != options.CopyStacks && e.stacks != options.AutoStacks {
			return false
		}
		// Suspending a carrier does not stop the virtual thread on it. For JVMTI, one that unmounts would stop all threads.
		// And only a copy has the labels of the same moment as the stack.
		mounted := e.mounts.On(t.thread)
		if e.stacks == options.AutoStacks && mounted == 0 && !capture.HasLabels() && !e.tracer.skipDeep(t.slot) {
			return false
		}
		if !C.jprof_pause_and_copy(C.uintptr_t(cmp.Or(mounted, t.thread)), C.uint16_t(t.slot), C.int64_t(t.weight)) {
			t.slot.Unreached(t.weight)
		}
		return true
	})
	if len(chosen) > 0 {
		e.tracer.sample(chosen, e.mounts)
	}
}

func (e *Engine) dropRetired() {
	for ref := capture.TakeRetired(); ref != 0; ref = capture.TakeRetired() {
		e.env.Drop(jvmti.Thread(ref))
	}
}

// Poll has nothing to do: the engine's own goroutine does all.
func (*Engine) Poll() {}

// Adapt has nothing to do either.
func (*Engine) Adapt([]recording.Usage, time.Duration) {}

// Stop returns when no thread is suspended any more, and the engine's own has left the JVM.
func (e *Engine) Stop() {
	e.ticker.Stop()
	<-e.ended
}

// Comments describe the engine in a profile.
func (e *Engine) Comments() []string {
	comments := []string{"engine: " + options.Safepoint, "timer: " + options.SamplerTimer, "stacks: " + e.stacks}
	if e.note != "" {
		comments = append(comments, "note: "+e.note)
	}
	return comments
}
