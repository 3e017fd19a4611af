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
func (r *Recording) Profile() *profile.Profile {
	r.mu.Lock()
	defer r.mu.Unlock()
	tree := r.tree.Map(func(id frames.ID) frames.ID { return id }) // a plain copy keeps the numbers of nodes
	r.pending(func(at place, what charge) { tree.Add(at.node, at.labels, r.columns.values(what)...) })
	return r.export(tree)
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

func (r *Recording) export(tree *cct.Tree) *profile.Profile {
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
	export.Fill(p, r.namer.Named(tree), r.table, r.labels.pprof())
	return p
}
