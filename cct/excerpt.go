package cct

import (
	"encoding/binary"
	"iter"
)

// Excerpt is some weights with their contexts. Another goroutine may read it while its tree changes.
type Excerpt struct {
	nodes, cells pairs  // only their keys, which never change
	values       []byte // varints, since most are 0
	width        int
}

// Excerpt joins the contexts so far to the weights of a tree: t itself, or one from Blank.
func (t *Tree) Excerpt(weights *Tree) *Excerpt {
	e := &Excerpt{pairs{keys: t.nodes.keys}, pairs{keys: weights.cells.keys}, make([]byte, 0, 2*weights.values.len*t.values.width), t.values.width}
	for c := range weights.Cells() {
		for _, v := range c.Values {
			e.values = binary.AppendUvarint(e.values, uint64(v))
		}
	}
	return e
}

// Parent is as in a Tree.
func (e *Excerpt) Parent(n Node) (Node, Frame) {
	parent, frame := e.nodes.at(int(n) - 1)
	return Node(parent), frame
}

// Cells yields every cell. Its values are valid until the next.
func (e *Excerpt) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		values, rest := make([]int64, e.width), e.values
		for i := range e.cells.len() {
			for j := range values {
				v, size := binary.Uvarint(rest)
				values[j], rest = int64(v), rest[size:]
			}
			if node, labels := e.cells.at(i); !yield(Cell{Node(node), labels, values}) {
				return
			}
		}
	}
}
