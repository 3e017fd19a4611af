package recording

import (
	"fmt"
	"slices"

	"jprof/cct"
)

// object is a sampled object that no collection is known to have freed.
type object struct {
	place
	ref          uintptr
	mark         int
	size, weight int64
}

// heap follows sampled objects. One that has outlasted a collection is alive. A younger one may be
// garbage that is not collected yet, so it counts as far as the older objects of its context survive.
type heap struct {
	objects []object // in the order of their marks
	marks   int
	judged  int              // objects with a lower mark have been through a collection
	freed   map[cct.Node]int // by context, of those
	older   int64            // the bytes in use that are from before the recording, if measured
	sized   bool             // whether they have been
}

func (h *heap) add(at place, ref uintptr, size, weight int64) {
	h.objects, h.marks = append(h.objects, object{at, ref, h.marks, size, weight}), h.marks+1
}

// ObjectMark is the number of objects sampled so far.
func (r *Recording) ObjectMark() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heap.marks
}

// Objects lists the weak references of the sampled objects that may be alive.
func (r *Recording) Objects() []uintptr {
	r.mu.Lock()
	defer r.mu.Unlock()
	refs := make([]uintptr, len(r.heap.objects))
	for i, o := range r.heap.objects {
		refs[i] = o.ref
	}
	return refs
}

// Judge forgets freed objects, which are in the order of Objects. A collection has been over all
// objects that were sampled before mark.
func (r *Recording) Judge(freed []uintptr, mark int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &r.heap
	h.judged = max(h.judged, mark)
	h.objects = slices.DeleteFunc(h.objects, func(o object) bool {
		if len(freed) == 0 || freed[0] != o.ref {
			return false
		}
		freed = freed[1:]
		h.freed[o.node]++
		return true
	})
}

// HeapUsed takes the bytes that are in use in the heap, just after Judge. What the sampled objects do not stand for is
// from before the recording. That can only shrink, and samples that have not been read yet make it look larger, so the
// least value holds.
func (r *Recording) HeapUsed(used int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &r.heap
	for _, o := range h.objects {
		used -= o.weight
	}
	if !r.source.FromLaunch && (!h.sized || used < h.older) {
		h.older, h.sized = max(used, 0), true
	}
}

// notes says what the live objects leave out.
func (h *heap) notes() []string {
	const mebibyte, leastOlder, mostExplained = 1 << 20, 8 << 20, 0.9 // a JVM's start-up leaves a few MiB
	if h.judged == 0 {
		return []string{"note: no collection has run yet, so no object is known to be alive"}
	}
	var seen int64
	h.charge(func(_ place, c charge) { seen += c.amount })
	explained := float64(seen) / float64(seen+h.older)
	if h.older < leastOlder || explained > mostExplained {
		return nil
	}
	return []string{fmt.Sprintf("note: live explains about %.0f%% of the heap: %d MiB more were allocated before the recording, and have not been "+
		"collected; to see those too, record from the JVM's start", 100*explained, h.older/mebibyte)}
}

// move keeps the count of the freed only where it can still matter: beside an object.
func (h *heap) move(to func(place) place) {
	freed := map[cct.Node]int{}
	for i, o := range h.objects {
		h.objects[i].place = to(o.place)
		freed[h.objects[i].node] += h.freed[o.node]
		delete(h.freed, o.node)
	}
	h.freed = freed
}

func (h *heap) charge(add func(place, charge)) {
	survivors := map[cct.Node]int{}
	var count counter
	for _, o := range h.objects {
		share := 1.0
		if o.mark < h.judged {
			survivors[o.node]++
		} else if share = float64(survivors[o.node]); share != 0 {
			share /= share + float64(h.freed[o.node])
		}
		bytes := share * float64(o.weight)
		add(o.place, charge{live, 0, count.round(bytes / float64(o.size)), int64(bytes)})
	}
}
