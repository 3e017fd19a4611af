package recompile

import (
	"errors"
	"runtime"
	"strings"
	"time"

	"jprof/internal/injvm/shim"
	"jprof/internal/unwind/hotspot"
	"jprof/jvmti"
)

const (
	// leastRest keeps the thread from attaching to the JVM for each small method.
	leastRest = 100 * time.Millisecond
	// restAfterDeoptimization lets the JIT replace all that one deoptimization has invalidated before the next.
	restAfterDeoptimization = time.Second
	// longestWait ends the wait for a compilation, which may have failed or been dropped from the JVM's queue.
	longestWait = 3 * time.Second
	// leastUnused is the share of the code cache that is left to the application.
	leastUnused = 1.0 / 8
)

// worker is the one goroutine that asks the JVM for compilations.
type worker struct {
	*Queue
	last        uint64
	env         jvmti.Env
	nmethods    *hotspot.Nmethods
	classes     map[string][]jvmti.WeakClass // by hotspot.ClassKey
	pace        pace
	deoptimized map[uint64]bool // by the address of the Method
}

// Start gives a paused queue, whose thread replaces the code that it is told of. last is the highest compile id from
// before the attach. It may be called once in a JVM.
func Start(last uint64) *Queue {
	w := &worker{Queue: newQueue(), last: last, deoptimized: map[uint64]bool{}}
	shim.Go(func() {
		runtime.LockOSThread() // for good: a thread that has been the JVM's runs no other goroutine
		for range w.ready {
			if !w.wanted() {
				continue
			}
			rest, err := w.work()
			if err != nil {
				w.fail(err)
				return
			}
			time.Sleep(rest)
		}
	})
	return w.Queue
}

// wanted is false between recordings, and once the JVM is crashing: from then on, nothing guards a read of its memory.
func (w *worker) wanted() bool { return w.active.Load() && !shim.Dead() }

// work replaces code until none is due or a rest is, and returns the length of that rest. Only for that long is
// the thread one of the JVM's.
func (w *worker) work() (rest time.Duration, err error) {
	if w.env, err = jvmti.Attach(); err != nil {
		return 0, err
	}
	defer w.env.Detach()
	if w.nmethods == nil {
		if err := w.open(); err != nil {
			return 0, err
		}
	}
	for rest < leastRest && w.wanted() {
		if w.nmethods.UnusedShare() < leastUnused || !w.nmethods.Flag("UseCompiler") {
			return 0, errors.New("the code cache is nearly full")
		}
		c, ok := w.take(time.Now())
		if !ok {
			break
		}
		began, before := time.Now(), readThreadTimes(c.Thread)
		next, changed, least := finished, false, time.Duration(0)
		if c.needsDeoptimization() {
			changed, least = w.deoptimize(c)
		} else {
			next, changed = w.recompile(c)
		}
		spent := time.Since(began)
		w.finish(c.ID, next, changed, spent, time.Now())
		rest += max(w.pace.rest(spent, before, readThreadTimes(c.Thread)), least)
	}
	return rest, nil
}

func (w *worker) open() error {
	vm, err := hotspot.Open(shim.Memory{}, jvmti.Symbol)
	if err != nil {
		return err
	}
	flag := vm.UnsetFlag("WhiteBoxAPI")
	switch {
	case !vm.Flag("TieredCompilation"): // then new code does not retire the old
		return errors.New("tiered compilation is off")
	case !vm.Flag("DebugNonSafepoints"):
		return errors.New("DebugNonSafepoints has been turned off")
	case vm.Flag("UseJVMCICompiler"):
		return errors.New("the JIT is not HotSpot's own")
	case flag == 0 || vm.Flag("WhiteBoxAPI"):
		return errors.New("the JVM was started with a setting for WhiteBoxAPI")
	}
	if w.nmethods, err = hotspot.NewNmethods(vm, jvmti.Symbol); err != nil {
		return err
	}
	if err := w.env.OpenWhiteBox(flag); err != nil {
		return err
	}
	// Listing the classes holds up class loading for a moment, so it is done once. No later class has old code.
	wanted := w.nmethods.Classes(w.last)
	w.classes = map[string][]jvmti.WeakClass{}
	return w.env.FindClasses(func(signature string) func(jvmti.WeakClass) {
		key := hotspot.ClassKey(strings.TrimSuffix(strings.TrimPrefix(signature, "L"), ";"))
		if !wanted[key] {
			return nil
		}
		return func(class jvmti.WeakClass) { w.classes[key] = append(w.classes[key], class) }
	})
}

// deoptimize moves a running loop out of its code. The JVM also invalidates all code that it has recorded as depending
// on the method, such as callers that have inlined it. So each method gets one request, and a rest after it.
func (w *worker) deoptimize(c entry) (changed bool, rest time.Duration) {
	n, ok := w.nmethods.At(c.PC, c.ID)
	if !ok || w.deoptimized[n.Method] {
		return false, 0
	}
	w.deoptimized[n.Method] = true
	return w.ask(n, w.env.Deoptimize), restAfterDeoptimization
}

// recompile has a method compiled again, and waits until new calls run the new code.
func (w *worker) recompile(c entry) (next stage, changed bool) {
	n, ok := w.nmethods.At(c.PC, c.ID)
	switch {
	case !ok:
		return finished, false
	case !w.nmethods.Installed(n):
		return replaced, false
	case !w.ask(n, func(m jvmti.HeldMethod) bool { return w.env.Recompile(m, n) }):
		return finished, false
	}
	for began := time.Now(); w.wanted() && time.Since(began) < longestWait; time.Sleep(time.Millisecond + time.Since(began)/8) {
		if !w.nmethods.Installed(n) {
			return replaced, true
		}
	}
	return waiting, false // if the compiler has given up on it, the next request is refused
}

func (w *worker) ask(n hotspot.Nmethod, request func(jvmti.HeldMethod) bool) (granted bool) {
	for _, class := range w.classes[n.Class] {
		if shim.Dead() || w.env.WithMethod(class, n.Method, func(m jvmti.HeldMethod) { granted = request(m) }) {
			break
		}
	}
	return granted
}
