package recording

import (
	"cmp"
	"fmt"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/export"
	"jprof/internal/frames"
)

// Profile returns all that has been recorded so far. Its time and further comments are the caller's to add.
func (r *Recording) Profile(scope Scope) *profile.Profile {
	r.mu.Lock()
	tree := r.tree.Map(func(id frames.ID) frames.ID { return id }) // a plain copy keeps the numbers of nodes
	r.pending(func(at place, what charge) { tree.Add(at.node, at.labels, r.columns.values(what)...) })
	r.periods.addTo(tree, scope)
	finish := r.export(tree)
	r.mu.Unlock()
	return finish()
}

// ReadKernelSymbols does the slowest part of a profile ahead of it, while samples can still be read.
func (r *Recording) ReadKernelSymbols() {
	r.mu.Lock()
	symbols, last := r.namer.Kernel, r.lastKernel
	r.mu.Unlock()
	symbols.Cover(last)
	r.mu.Lock()
	r.namer.Kernel = symbols
	r.mu.Unlock()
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

// export does what needs the lock. The rest takes long for a large tree, and samples must be read meanwhile.
func (r *Recording) export(tree *cct.Tree) (finish func() *profile.Profile) {
	p := &profile.Profile{DefaultSampleType: r.columns.first}
	for _, t := range r.columns.types {
		p.SampleType = append(p.SampleType, &t)
	}
	if i := cmp.Or(r.columns.amount[cpu], r.columns.amount[wall]); i != 0 {
		p.PeriodType, p.Period = p.SampleType[i], int64(r.config.Interval)
	} else if i := cmp.Or(r.columns.amount[alloc], r.columns.amount[live]); i != 0 {
		p.PeriodType, p.Period = p.SampleType[i], int64(r.config.AllocInterval)
	} else {
		p.PeriodType, p.Period = p.SampleType[r.columns.amount[lock]], int64(r.config.LockInterval)
	}
	p.Comments = []string{fmt.Sprintf("frames: %d in %d stacks, %d of them reused", r.frames, r.samples, r.reused)}
	if r.columns.amount[live] != 0 && r.heap.judged == 0 {
		p.Comments = append(p.Comments, "note: no collection has run yet, so no object is known to be alive")
	}
	tree = r.namer.Named(tree)
	table, labels := r.table.Frozen(), r.labels.pprof()
	return func() *profile.Profile {
		export.Fill(p, tree, table, labels)
		return p
	}
}
