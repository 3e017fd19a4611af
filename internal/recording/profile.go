package recording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/export"
)

// Cursor remembers how much of a recording has been given out. Its zero value is the start.
type Cursor struct {
	values []int64 // of every cell, in order
	folds  int
	begun  bool
}

// Since returns what has been recorded since c, and moves c past it. A nil cursor gives all. The
// header's time and further comments are the caller's to add.
func (r *Recording) Since(c *Cursor, scope Scope) export.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	anew := c == nil || !c.begun || c.folds != r.tree.Folds()
	if anew && c != nil {
		*c = Cursor{folds: r.tree.Folds(), begun: true}
	}
	u := r.update(c.advance(r.tree), r.pending)
	if u.Anew = anew; anew && scope == Whole && r.periods.kept != nil {
		u.Added = append(u.Added, (*Cursor)(nil).advance(r.periods.kept))
	}
	return u
}

// advance returns the weight that tree has gained.
func (c *Cursor) advance(tree *cct.Tree) *cct.Tree {
	if c == nil {
		return tree.Copy()
	}
	grown, at := tree.Fork(), 0
	for cell := range tree.Cells() {
		if at == len(c.values) {
			c.values = append(c.values, make([]int64, len(cell.Values))...)
		}
		if given := c.values[at : at+len(cell.Values)]; !slices.Equal(given, cell.Values) {
			for i, v := range cell.Values {
				given[i] = v - given[i]
			}
			grown.Add(cell.Node, cell.Labels, given...)
			copy(given, cell.Values)
		}
		at += len(cell.Values)
	}
	return grown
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
	for i := range r.threads {
		for _, h := range r.threads[i].held {
			h.addTo(add)
		}
	}
	now := r.wallNow()
	for _, s := range r.spans {
		r.chargeSpan(add, s, now)
	}
	r.heap.charge(add)
}

// update does what needs the lock. Encoding takes long for a large tree, and samples must be read meanwhile.
func (r *Recording) update(added *cct.Tree, pending func(add func(place, charge))) export.Update {
	u := export.Update{Header: r.header(), Added: []*cct.Tree{added}, Pending: r.tree.Fork(), Names: r.namer.All(), Labels: r.labels.pprof()}
	pending(func(at place, what charge) { u.Pending.Add(at.node, at.labels, r.columns.values(what)...) })
	return u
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
	if r.columns.amount[live] != 0 && r.heap.judged == 0 {
		p.Comments = append(p.Comments, "note: no collection has run yet, so no object is known to be alive")
	}
	return p
}
