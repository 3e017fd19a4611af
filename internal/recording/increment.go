package recording

import (
	"slices"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/frames"
	"jprof/internal/schema"
)

// Cursor remembers how much of a recording has been given out. Its zero value is the start.
type Cursor struct {
	values []int64 // of every cell, in order
	folds  int
}

// Since returns the weight that has been added for good since c, and moves c past it. The rest of
// what Profile would give, which may yet move or go, is in pending. If the tree has been folded
// meanwhile, added is all from the start, and anew says so.
func (r *Recording) Since(c *Cursor) (added, pending *profile.Profile, anew bool) {
	r.mu.Lock()
	if anew = c.folds != r.tree.Folds(); anew {
		*c = Cursor{folds: r.tree.Folds()}
	}
	grown, at := r.newExcerpt(), 0
	for cell := range r.tree.Cells() {
		if at == len(c.values) {
			c.values = append(c.values, make([]int64, len(cell.Values))...)
		}
		if given := c.values[at : at+len(cell.Values)]; !slices.Equal(given, cell.Values) {
			for i, v := range cell.Values {
				given[i] = v - given[i]
			}
			grown.Add(grown.place(cell.Node), cell.Labels, given...)
			copy(given, cell.Values)
		}
		at += len(cell.Values)
	}
	held := r.newExcerpt()
	r.pending(func(at place, what charge) { held.Add(held.place(at.node), at.labels, r.columns.values(what)...) })
	finishAdded, finishPending := r.export(grown.Tree), r.export(held.Tree)
	r.mu.Unlock()
	return finishAdded(), finishPending(), anew
}

// excerpt is a tree with some of the contexts of another.
type excerpt struct {
	*cct.Tree
	from   *cct.Tree
	places map[cct.Node]cct.Node
}

func (r *Recording) newExcerpt() excerpt {
	return excerpt{cct.New(len(r.columns.types), 0, r.table.Named(frames.Marker, schema.Folded)), r.tree, map[cct.Node]cct.Node{cct.Root: cct.Root}}
}

func (e excerpt) place(n cct.Node) cct.Node {
	place, ok := e.places[n]
	if !ok {
		parent, frame := e.from.Parent(n)
		place = e.Child(e.place(parent), frame)
		e.places[n] = place
	}
	return place
}
