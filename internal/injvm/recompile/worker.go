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
	// longestWait ends the wait for a compilation, which may have failed or been dropped from the JVM's queue.
	longestWait = 3 * time.Second
	// leastUnused is the share of the code cache that is left to the application.
	leastUnused = 1.0 / 8
)

// worker is the one goroutine that asks the JVM for compilations.
type worker struct {
	*Queue
	last     uint64
	env      jvmti.Env
	nmethods *hotspot.Nmethods
	classes  map[string][]jvmti.WeakClass // by hotspot.ClassKey
	pace     pace
}

// Start begins to replace the code that the queue is told of. last is the highest compile id from before the attach.
// It may be called once in a JVM. Its thread does nothing while no such code is sampled.
func Start(last uint64) *Queue {
	w := &worker{Queue: newQueue(), last: last}
	shim.Go(func() {
		runtime.LockOSThread() // for good: a thread that has been the JVM's runs no other goroutine
		for range w.ready {
			if !w.sampledSince(time.Now().Add(-lateSamples)) {
				continue // the recording has ended during a rest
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
	for rest < leastRest {
		if w.nmethods.UnusedShare() < leastUnused || !w.nmethods.Flag("UseCompiler") {
			return 0, errors.New("the code cache is nearly full")
		}
		c, ok := w.take()
		if !ok {
			break
		}
		began, before := time.Now(), readThreadTimes(c.Thread)
		next, changed := w.replace(c)
		spent := time.Since(began)
		w.finish(c.ID, next, changed, spent, time.Now())
		rest += w.pace.rest(spent, before, readThreadTimes(c.Thread))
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

// replace takes the next step for one compiled method.
func (w *worker) replace(c entry) (next stage, changed bool) {
	n, ok := w.nmethods.At(c.PC, c.ID)
	switch {
	case !ok:
		return finished, false
	case n.OSR || c.stage == replaced:
		// A loop that is running stays in its code until its frame is deoptimized.
		return finished, w.ask(n, w.env.Deoptimize)
	case !w.nmethods.Installed(n):
		return replaced, false
	case !w.ask(n, func(m jvmti.HeldMethod) bool { return w.env.Recompile(m, n) }):
		return finished, false
	}
	for began := time.Now(); w.nmethods.Installed(n); time.Sleep(time.Millisecond + time.Since(began)/8) {
		if time.Since(began) > longestWait {
			return waiting, false // if the compiler has given up on it, the next request is refused
		}
	}
	return replaced, true
}

func (w *worker) ask(n hotspot.Nmethod, request func(jvmti.HeldMethod) bool) (granted bool) {
	for _, class := range w.classes[n.Class] {
		if w.env.WithMethod(class, n.Method, func(m jvmti.HeldMethod) { granted = request(m) }) {
			break
		}
	}
	return granted
}
