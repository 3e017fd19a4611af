package recording

import (
	"cmp"
	"fmt"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/injvm/export"
)

// Cursor collects what a recording has gained since it was last used. Its zero value is the start.
type Cursor struct {
	gained *cct.Tree
	folds  int
}

// Since returns what has been recorded since c, and moves c past it. An extent has one cursor at a
// time, and a nil one gives all. The header's time and further comments are the caller's to add.
func (r *Recording) Since(c *Cursor, extent Extent) export.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	var added []*cct.Excerpt
	anew := c == nil || c != r.cursors[extent] || c.folds != r.tree.Folds()
	switch {
	case !anew:
		added = append(added, r.tree.Excerpt(c.gained))
	case extent == Whole && r.periods.kept != nil:
		added = append(added, r.periods.kept.Excerpt(r.periods.kept), r.tree.Excerpt(r.tree))
	default:
		added = append(added, r.tree.Excerpt(r.tree))
	}
	if c != nil {
		*c, r.cursors[extent] = Cursor{r.tree.Blank(), r.tree.Folds()}, c
	}
	u := r.update(added, r.pending)
	u.Anew = anew
	return u
}

func (r *Recording) add(at place, what charge) {
	values := r.columns.values(what)
	r.tree.Add(at.node, at.labels, values...)
	for extent, c := range r.cursors {
		if c != nil && c.folds == r.tree.Folds() {
			c.gained.Add(at.node, at.labels, values...)
		} else {
			r.dropCursor(extent)
		}
	}
}

// dropCursor frees what a cursor has gained. Its next use starts anew.
func (r *Recording) dropCursor(extent int) {
	if c := r.cursors[extent]; c != nil {
		c.gained, r.cursors[extent] = nil, nil
	}
}

// KernelSymbols returns the slowest part of a profile, to be done ahead of it while samples are
// still being read. It is nil until there is a kernel frame.
func (r *Recording) KernelSymbols() (load func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.inKernel {
		return nil
	}
	return r.kernel.Load
}

// pending gives the weight that is not in the tree, because it may yet move, grow or go.
func (r *Recording) pending(add func(place, charge)) {
	r.pendingCPU(add)
	now := r.wallNow()
	for _, s := range r.spans {
		r.chargeSpan(add, s, now)
	}
	r.heap.charge(add)
}

// update does what needs the lock. Encoding takes long for a large tree, and samples must be read meanwhile.
func (r *Recording) update(added []*cct.Excerpt, pending func(add func(place, charge))) export.Update {
	held := r.tree.Blank()
	pending(func(at place, what charge) { held.Add(at.node, at.labels, r.columns.values(what)...) })
	return export.Update{Header: r.header(), Added: added, Pending: r.tree.Excerpt(held), Names: r.namer.All(), Labels: r.labels.pprof()}
}

func (r *Recording) header() *profile.Profile {
	p := &profile.Profile{DefaultSampleType: r.columns.first}
	for _, t := range r.columns.types {
		p.SampleType = append(p.SampleType, &t)
	}
	if i := cmp.Or(r.columns.amount[cpu], r.columns.amount[wall]); i != 0 {
		p.PeriodType, p.Period = p.SampleType[i], int64(r.config.Interval)
	} else if i := cmp.Or(r.columns.amount[alloc], r.columns.amount[live]); i != 0 {
		p.PeriodType, p.Period = p.SampleType[i], int64(r.config.AllocInterval)
	} else if i := r.columns.amount[lock]; i != 0 {
		p.PeriodType, p.Period = p.SampleType[i], int64(r.config.LockInterval)
	} else { // a counter's period varies
		p.PeriodType, p.Period = p.SampleType[r.columns.amount[counters]], 1
	}
	p.Comments = []string{fmt.Sprintf("frames: %d in %d stacks, %d of them reused", r.frames, r.samples, r.reused)}
	if r.columns.amount[live] != 0 {
		p.Comments = append(p.Comments, r.heap.notes()...)
	}
	return p
}
