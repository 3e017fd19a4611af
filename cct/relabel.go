package cct

// Relabel replaces each cell's labels, so that cells that become equal merge. Nodes keep their numbers,
// but it counts among the Folds, since cells do not.
func (t *Tree) Relabel(replace func(Labels) Labels) {
	old := *t
	t.cells, t.values, t.folds = pairs{}, rows{width: t.values.width}, t.folds+1
	for c := range old.Cells() {
		t.Add(c.Node, replace(c.Labels), c.Values...)
	}
}
