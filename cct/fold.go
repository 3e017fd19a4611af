package cct

import "slices"

// Full reports whether the tree has passed its memory limit.
func (t *Tree) Full() bool { return t.Bytes() > t.limit }

// Take empties the tree, and returns what it held. From then on, cold contexts fold into folded.
func (t *Tree) Take(folded Frame) *Tree {
	taken := *t
	*t = Tree{values: rows{width: t.values.width}, limit: t.limit, folded: folded, folds: t.folds + 1}
	return &taken
}

// Folds counts the calls of Compact and Take. A Node is valid only while the count stays the same.
func (t *Tree) Folds() int { return t.folds }

// Compact brings the tree down to half of its limit. Each cold subtree's weight moves to the folded
// frame under its nearest warm caller, so the total of every warm context and label stays the same.
// The result gives each old node's new place.
func (t *Tree) Compact() []Node {
	totals := t.totals()
	ranked := slices.Clone(totals)
	slices.Sort(ranked)
	for keep := len(ranked) / 3; ; keep /= 2 {
		small, moved := t.fold(totals, ranked[len(ranked)-1-keep])
		if small.Bytes() <= t.limit/2 || keep == 0 {
			t.regroup(small.cells, func(n Node, labels Labels) (Node, Labels) { return moved[n], labels })
			t.nodes = small.nodes
			return moved
		}
	}
}

// totals gives value 0 of each node with all of its callees.
func (t *Tree) totals() []int64 {
	totals := make([]int64, t.Len())
	for c := range t.Cells() {
		totals[c.Node] += c.Values[0]
	}
	for n := Node(len(totals) - 1); n > Root; n-- {
		parent, _ := t.Parent(n)
		totals[parent] += totals[n]
	}
	return totals
}

// fold makes a tree whose cells have no values yet. That is enough to tell its size.
func (t *Tree) fold(totals []int64, cold int64) (*Tree, []Node) {
	to := New(t.values.width, t.limit, t.folded)
	moved := t.copyNodes(func(n, parent Node, frame Frame) Node {
		if totals[n] > cold {
			return to.Child(parent, frame)
		}
		if caller, _ := t.Parent(n); caller != Root && totals[caller] <= cold {
			return parent
		}
		return to.Child(parent, t.folded)
	})
	for c := range t.Cells() {
		to.cells.intern(uint32(moved[c.Node]), c.Labels)
	}
	return to, moved
}
