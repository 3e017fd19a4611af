package recompile

const (
	// samplesBeforeDeferring makes a later sample of the same thread in the same method likely.
	samplesBeforeDeferring = 4
	// mostDeferrals bounds the memory. Past it, samples of further threads and methods keep their weight.
	mostDeferrals = 1 << 14
)

// Deferred holds the weight of CPU samples in code that is being replaced. Later samples of the same thread in the
// same method take it, which keeps the method's total and gives it the exact breakdown. The zero value is ready.
type Deferred struct {
	threads   map[int]map[uint64]*deferral // by slot, and by the address of the Method
	deferrals int
	missing   int64
}

type deferral struct{ samples, weight int64 }

// Weigh gives the weight that a sample is to have. earlier says that its code is from before the attach, and leaving
// is what Queue.Sampled has said of it.
func (d *Deferred) Weigh(slot int, method uint64, weight int64, earlier, leaving bool) int64 {
	held := d.threads[slot][method]
	if held == nil {
		if earlier && d.deferrals < mostDeferrals {
			d.add(slot, method)
		}
		return weight
	}
	// A sample at most doubles, so that the weight spreads over many.
	moved := min(held.weight, weight)
	if leaving && held.samples >= samplesBeforeDeferring {
		moved = -weight
	}
	held.samples, held.weight, d.missing = held.samples+1, held.weight-moved, d.missing-moved
	return weight + moved
}

func (d *Deferred) add(slot int, method uint64) {
	if d.threads == nil {
		d.threads = map[int]map[uint64]*deferral{}
	}
	if d.threads[slot] == nil {
		d.threads[slot] = map[uint64]*deferral{}
	}
	d.threads[slot][method] = &deferral{samples: 1}
	d.deferrals++
}

// ThreadEnded keeps the next thread in the slot from taking this one's weight.
func (d *Deferred) ThreadEnded(slot int) {
	d.deferrals -= len(d.threads[slot])
	delete(d.threads, slot)
}

// Missing is the weight that no later sample has taken. Its CPU time shows under the thread's other stacks.
func (d *Deferred) Missing() int64 { return d.missing }
