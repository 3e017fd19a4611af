package recording

import (
	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/unwind/frames"
)

// Extent is the part of a recording that a profile covers.
type Extent int

// Extents. They differ only after a Cut that has kept its period.
const (
	Period Extent = iota // since the last Cut
	Whole                // since the last Cut that kept nothing
)

// periods is what a recording has left of the time before its last Cut.
type periods struct {
	kept       *cct.Tree
	tableBytes int // after the table's first period
}

// Cut ends a period and returns its profile. Unless keep is set, the recording then holds only what
// the next period needs, so it can go on for ever in the same memory and with the same detail.
func (r *Recording) Cut(keep bool) export.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endCPUPeriod()
	r.settleAll()
	r.keep(keep)
	u := r.update([]*cct.Excerpt{r.tree.Excerpt(r.tree)}, r.heap.charge)
	r.renew()
	return u
}

func (r *Recording) keep(wanted bool) {
	p := &r.periods
	if !wanted {
		p.kept = nil
		return
	}
	if p.kept == nil {
		p.kept = cct.New(len(r.columns.types), r.config.Memory, folded(r.table))
	}
	if p.kept.Merge(r.tree); p.kept.Full() {
		p.kept.Compact()
	}
}

// renew empties the tree, and carries over the contexts of waiting threads and of live objects.
func (r *Recording) renew() {
	oldTable, oldLabels, table := r.table, r.labels, r.table
	var frame func(frames.ID) frames.ID
	if r.periods.kept == nil && r.periods.outgrown(table) {
		table = frames.NewTable()
		frame = func(id frames.ID) frames.ID { return table.Copy(oldTable, id) }
	}
	graft := cct.NewGraft(r.tree.Take(folded(table)), r.tree, frame)
	if table != oldTable {
		r.useTable(table)
	}
	relabel := func(id cct.Labels) cct.Labels { return id }
	if r.periods.kept == nil {
		r.labels = labels{}
		copies := map[cct.Labels]cct.Labels{}
		relabel = func(id cct.Labels) cct.Labels {
			if _, ok := copies[id]; !ok {
				copies[id] = r.labels.copy(&oldLabels, id)
			}
			return copies[id]
		}
		for i := range r.threads {
			r.threads[i].relabel(relabel)
		}
	}
	r.move(func(at place) place { return place{graft.Place(at.node), relabel(at.labels)} })
	r.samples, r.frames, r.reused = 0, 0, 0
}

// outgrown reports whether the table may be mostly frames that are gone. With a new one, every
// address is decoded again, so a table that has stopped growing stays.
func (p *periods) outgrown(table *frames.Table) bool {
	const negligible = 4 << 20
	if p.tableBytes == 0 {
		p.tableBytes = table.Bytes()
	}
	if table.Bytes() < min(2*p.tableBytes+negligible, frames.Limit) {
		return false
	}
	p.tableBytes = 0
	return true
}

func (t *thread) relabel(to func(cct.Labels) cct.Labels) {
	t.own.set, t.mounted.set = false, false
	if t.settled {
		t.labels = to(t.labels)
	}
}

// copy adds a set of another numbering.
func (l *labels) copy(from *labels, id cct.Labels) cct.Labels {
	if id&hasProgramLabels != 0 {
		s := from.programSets.at(id)
		return l.programSets.find(l.copy(from, s.base), s.own)
	}
	base, text := from.last(id)
	if base == noBase {
		return l.find(text.value, text.key)
	}
	return l.with(l.copy(from, base), text.key, text.value)
}
