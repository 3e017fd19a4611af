package recording

import (
	"slices"

	"github.com/google/pprof/profile"

	"jprof/cct"
)

// Cursor remembers how much of a recording has been given out. Its zero value is the start.
type Cursor struct {
	values []int64 // of every cell, in order
	folds  int
	begun  bool
}

// Since returns the weight that has been added for good since c, and moves c past it. The rest of
// what Profile would give, which may yet move or go, is in pending. If the tree has been folded or cut
// meanwhile, added is all from the start, and anew says so.
func (r *Recording) Since(c *Cursor, scope Scope) (added, pending *profile.Profile, anew bool) {
	r.mu.Lock()
	if anew = c.folds != r.tree.Folds(); anew {
		*c = Cursor{folds: r.tree.Folds()}
	}
	grown, at := r.newExcerpt(), 0
	if !c.begun {
		r.periods.addTo(grown.Tree, scope)
		c.begun = true
	}
	for cell := range r.tree.Cells() {
		if at == len(c.values) {
			c.values = append(c.values, make([]int64, len(cell.Values))...)
		}
		if given := c.values[at : at+len(cell.Values)]; !slices.Equal(given, cell.Values) {
			for i, v := range cell.Values {
				given[i] = v - given[i]
			}
			grown.Add(grown.Place(cell.Node), cell.Labels, given...)
			copy(given, cell.Values)
		}
		at += len(cell.Values)
	}
	held := r.newExcerpt()
	r.pending(func(at place, what charge) { held.Add(held.Place(at.node), at.labels, r.columns.values(what)...) })
	finishAdded, finishPending := r.export(grown.Tree), r.export(held.Tree)
	r.mu.Unlock()
	return finishAdded(), finishPending(), anew
}

// excerpt is a tree with some of the contexts of the recording's.
type excerpt struct {
	*cct.Tree
	cct.Graft
}

func (r *Recording) newExcerpt() excerpt {
	tree := r.newTree()
	return excerpt{tree, cct.NewGraft(r.tree, tree, nil)}
}

func (r *Recording) newTree() *cct.Tree {
	return cct.New(len(r.columns.types), r.config.Memory, folded(r.table))
}
