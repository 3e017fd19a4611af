package recording

import "jprof/internal/unwind/sample"

// allocs follows one thread's samples along the VM's exact count of its bytes.
type allocs struct {
	allocated, size int64 // at the last sample, and of its object
	charged         int64 // the count up to which samples account for the thread
}

func (r *Recording) addAlloc(t *thread, s *sample.Record, at place) {
	weight := r.weigh(&t.allocs, s)
	at.labels = r.labels.withClass(at.labels, s.Class)
	r.add(at, charge{alloc, 1, r.objects.round(float64(weight) / float64(s.Actual)), weight})
	if s.Ref != 0 {
		r.heap.add(at, s.Ref, s.Actual, weight)
	}
}

// weigh gives the bytes that a sampled object stands for: its own, over its chance of being sampled.
func (r *Recording) weigh(a *allocs, s *sample.Record) int64 {
	const gain = 3
	vm, interval, size := r.source.VM, float64(r.config.AllocInterval), float64(s.Actual)
	counted, gap := a.allocated > 0 && s.Allocated > 0, float64(a.size)
	if counted {
		gap = float64(max(s.Allocated-s.Actual-a.allocated, 0))
	}
	unsampled := size/vm.AllocationChance(size/interval, gap/interval, float64(a.size)/interval) - size
	if counted && !vm.SamplesAllocationsExactly() {
		// The count steers only the part that stands for other objects. A large object has almost
		// none, so it never takes the bytes of the small ones before it.
		behind := float64(s.Allocated-a.charged) - size - unsampled
		unsampled = max(unsampled+behind*unsampled/(gain*interval), 0)
	}
	weight := int64(size + unsampled)
	a.charged += weight
	if !counted {
		a.charged = s.Allocated
	}
	a.allocated, a.size = s.Allocated, s.Actual
	return weight
}
