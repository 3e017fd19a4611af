package cct

// Graft finds the contexts of one tree in another, and adds those that it lacks.
type Graft struct {
	from, to *Tree
	frame    func(Frame) Frame
	places   map[Node]Node
}

// NewGraft joins two trees. frame gives the number in to of a frame in from; nil keeps it.
func NewGraft(from, to *Tree, frame func(Frame) Frame) Graft {
	return Graft{from, to, frame, map[Node]Node{Root: Root}}
}

// Place is the node that stands for n.
func (g Graft) Place(n Node) Node {
	place, ok := g.places[n]
	if !ok {
		parent, frame := g.from.Parent(n)
		if g.frame != nil {
			frame = g.frame(frame)
		}
		place = g.to.Child(g.Place(parent), frame)
		g.places[n] = place
	}
	return place
}

// Merge adds every cell of another tree that has the same frames and labels.
func (t *Tree) Merge(other *Tree) {
	moved := other.copyNodes(func(_, parent Node, frame Frame) Node { return t.Child(parent, frame) })
	for c := range other.Cells() {
		t.Add(moved[c.Node], c.Labels, c.Values...)
	}
}
