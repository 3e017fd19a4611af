package events

// #include "events.h"
import "C"

import (
	"slices"

	"jprof/internal/injvm/capture"
)

// sentinel is an object that was garbage from the start. Once it is collected, so is the young garbage
// from before it. That holds for any collector, without a collection of our own.
type sentinel struct {
	ref  C.uintptr_t
	mark int // the sampled objects before it
}

// checkObjects tells the recording which sampled objects a collection has freed.
func (e *Events) checkObjects() {
	if state.live == 0 {
		return
	}
	collectedMark := -1
	e.garbage = slices.DeleteFunc(e.garbage, func(s sentinel) bool {
		collected := bool(C.jprof_is_collected(e.jni(), s.ref))
		if collected {
			C.jprof_drop_weak(e.jni(), s.ref)
			collectedMark = max(collectedMark, s.mark)
		}
		return collected
	})
	if collectedMark >= 0 {
		// This comes first: a collection in between then leaves too much of the heap unexplained, and not too little.
		used := int64(C.jprof_heap_used(e.jni()))
		var freed []uintptr
		for _, ref := range e.to.Objects() {
			if C.jprof_is_collected(e.jni(), C.uintptr_t(ref)) {
				freed = append(freed, ref)
			}
		}
		e.to.Judge(freed, collectedMark)
		if used >= 0 {
			e.to.HeapUsed(used)
		}
		e.drop(freed)
	}
	e.addSentinel()
}

// addSentinel adds a sentinel if objects have been sampled since the last.
func (e *Events) addSentinel() {
	const most = 256
	mark := e.to.ObjectMark()
	if n := len(e.garbage); n > 0 && e.garbage[n-1].mark == mark {
		return
	} else if n == most {
		C.jprof_drop_weak(e.jni(), e.garbage[0].ref)
		e.garbage = slices.Delete(e.garbage, 0, 1)
	}
	if ref := C.jprof_new_garbage(e.jni()); ref != 0 {
		e.garbage = append(e.garbage, sentinel{ref, mark})
	}
}

func (e *Events) drop(refs []uintptr) {
	for _, ref := range refs {
		C.jprof_drop_weak(e.jni(), C.uintptr_t(ref))
	}
}

// dropObjects deletes every weak reference. The recording keeps its last result.
func (e *Events) dropObjects() {
	state.live = 0
	e.to.Read(func() { capture.Drain(e.to) })
	e.drop(e.to.Objects())
	for _, s := range e.garbage {
		C.jprof_drop_weak(e.jni(), s.ref)
	}
}
