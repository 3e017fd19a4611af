package cct

// Relabel replaces each cell's labels, so that cells that become equal merge. Nodes keep their numbers,
// but it counts among the Folds, since cells do not.
func (t *Tree) Relabel(replace func(Labels) Labels) {
	t.regroup(pairs{}, func(n Node, labels Labels) (Node, Labels) { return n, replace(labels) })
}

// regroup moves each cell to a new key, in place, since a tree is at its largest when it needs this.
// cells is empty, or has the new keys in the order in which they come.
func (t *Tree) regroup(cells pairs, key func(Node, Labels) (Node, Labels)) {
	kept := 0
	for c := range t.Cells() {
		node, labels := key(c.Node, c.Labels)
		if at := cells.intern(uint32(node), labels); at < kept {
			t.values.raise(at, c.Values)
		} else {
			copy(t.values.at(at), c.Values)
			kept++
		}
	}
	t.values.truncate(kept)
	t.cells, t.folds = cells, t.folds+1
}
