// Package events samples what the JVM reports itself: allocations, the objects that stay alive, waits
// for locks, and the waits of virtual threads. Its callbacks are C, and write the same records as the
// engines.
package events

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../../../build/include
#include "events.h"

#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
	"jprof/internal/unwind/hotspot"
	"jprof/jvmti"
)

var state = &C.jprof_events

// Events is a set of events that are being sampled.
type Events struct {
	config options.Config
	to     *recording.Recording
	// Missing says, for each event that was asked for and cannot be had, why.
	Missing map[string]error

	undo       []func()
	env        jvmti.Env
	virtual    bool
	garbage    []sentinel
	stop, done chan struct{}
}

// Start turns on those of c's events that are this package's. vm is in use until it returns.
func Start(c options.Config, vm *hotspot.VM, to *recording.Recording) (*Events, error) {
	e := &Events{config: c, to: to, Missing: map[string]error{}, stop: make(chan struct{}), done: make(chan struct{})}
	started := make(chan error)
	shim.Go(func() {
		defer close(e.done)
		runtime.LockOSThread()
		var err error
		if e.env, err = jvmti.Attach(); err != nil {
			started <- err
			return
		}
		defer e.env.Detach()
		e.env.WithLocalFrame(func() { err = e.enable(vm) })
		started <- err
		if err == nil {
			e.run()
		}
		for _, undo := range slices.Backward(e.undo) {
			undo()
		}
	})
	return e, <-started
}

func (e *Events) enable(vm *hotspot.VM) error {
	if !C.jprof_events_open() {
		return errors.New("the JVM gives no second JVMTI environment")
	}
	c := e.config
	state.began = C.int64_t(capture.Clock())
	e.undo = append(e.undo, func() { state.alloc_interval, state.wall_interval, state.live, state.lock = 0, 0, 0, 0 })
	// With this, the events come for virtual threads too.
	virtual := e.env.Version() >= 21 && e.take(jvmti.CanSupportVirtualThreads) == nil
	if c.Has(options.Alloc) || c.Has(options.Live) {
		err := e.enableAlloc()
		e.miss(options.Alloc, err)
		e.miss(options.Live, err)
	}
	if c.Has(options.Lock) {
		e.miss(options.Lock, e.enableLock(vm))
	}
	if virtual && (c.Has(options.Lock) || c.Has(options.Wall)) {
		return e.enableVirtual()
	}
	return nil
}

func (e *Events) miss(event string, why error) {
	if why != nil && e.config.Has(event) {
		e.Missing[event] = why
	}
}

func (e *Events) take(c jvmti.Capability) error {
	bits := c.Bits()
	set := (*C.jvmtiCapabilities)(unsafe.Pointer(&bits))
	if code := C.jprof_events_capability(set, true); code != C.JVMTI_ERROR_NONE {
		return jvmti.Error(code)
	}
	e.undo = append(e.undo, func() { C.jprof_events_capability(set, false) })
	return nil
}

func (e *Events) listen(events ...C.int) error {
	for _, event := range events {
		if code := C.jprof_events_enable(event, true); code != C.JVMTI_ERROR_NONE {
			return jvmti.Error(code)
		}
		e.undo = append(e.undo, func() { C.jprof_events_enable(event, false) })
	}
	return nil
}

func (e *Events) enableAlloc() error {
	if err := e.take(jvmti.CanSampleAllocations); err != nil && e.env.Version() < 11 {
		return fmt.Errorf("JDK %d cannot sample allocations", e.env.Version())
	} else if err != nil {
		return errors.New("another agent is sampling allocations, and only one can")
	}
	if e.config.Has(options.Live) {
		state.live = 1
	}
	C.jprof_set_alloc_interval(C.int32_t(e.config.AllocInterval))
	return e.listen(C.JPROF_EVENT_ALLOCATION)
}

func (e *Events) enableLock(vm *hotspot.VM) error {
	if err := e.take(jvmti.CanGenerateMonitorEvents); err != nil {
		return err
	}
	if state.park == 0 {
		if err := e.hookPark(vm); err != nil {
			return err
		}
	}
	state.lock_interval, state.lock = C.int64_t(e.config.LockInterval), 1
	return e.listen(C.JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, C.JVMTI_EVENT_MONITOR_CONTENDED_ENTER)
}

func (e *Events) hookPark(vm *hotspot.VM) error {
	blocker, err := e.env.FieldID("java/lang/Thread", "parkBlocker", "Ljava/lang/Object;")
	if err != nil {
		return err
	}
	class, park, err := vm.Park(e.env)
	if err != nil {
		return err
	}
	name := C.CString(class)
	defer C.free(unsafe.Pointer(name))
	state.blocker, state.park = C.uintptr_t(blocker), C.uintptr_t(park)
	if !C.jprof_hook_park(e.jni(), name) {
		state.park = 0
		return errors.New("the JVM does not let parks be timed")
	}
	return nil
}

func (e *Events) enableVirtual() error {
	if !C.jprof_start_virtual() {
		return errors.New("this JVM does not report when virtual threads wait")
	}
	e.undo = append(e.undo, func() { C.jprof_stop_virtual(e.jni()) })
	e.virtual = e.config.Has(options.Wall)
	if e.virtual {
		state.wall_interval = C.int64_t(e.config.WallInterval)
	}
	return e.listen(C.JPROF_EVENT_VIRTUAL_END, state.mount, state.unmount)
}

func (e *Events) jni() *C.JNIEnv { return (*C.JNIEnv)(unsafe.Add(nil, e.env.Address())) }

// run does what needs a thread in the JVM, until Stop.
func (e *Events) run() {
	const period, longWait = 100 * time.Millisecond, time.Second
	var ticks <-chan time.Time
	if e.virtual || state.live != 0 {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for n := 1; ; n++ {
		select {
		case <-ticks:
			e.checkObjects()
			if e.virtual && n%int(longWait/period) == 0 {
				C.jprof_sample_unmounted(e.jni(), C.int64_t(capture.Clock()-longWait))
			}
		case <-e.stop:
			e.checkObjects()
			e.dropObjects()
			// It passes over threads during a collection, and when the ring is full.
			for i := 0; e.virtual && i < 200 && !bool(C.jprof_sample_unmounted(e.jni(), C.int64_t(capture.Clock()))); i++ {
				e.to.Read(func() { capture.Drain(e.to) })
			}
			return
		}
	}
}

// Stop turns the events off. The table of threads may be closed already, and nothing else may be draining.
func (e *Events) Stop() {
	close(e.stop)
	<-e.done
}

// Resident is the memory that the table of virtual threads takes, in bytes.
func Resident() int { return int(C.jprof_virtual_bytes()) }
