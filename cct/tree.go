// Package cct is the calling-context tree: every distinct stack is a path from the root, and its
// weights are kept at the path's end, apart for each set of labels.
package cct

import "iter"

// Frame identifies a frame. The tree gives it no meaning.
type Frame = uint32

// Labels identifies a set of labels. The tree gives it no meaning.
type Labels = uint32

// Node is a calling context. A node's number is greater than its parent's.
type Node uint32

// Root is the empty context.
const Root Node = 0

// Tree is not safe for concurrent use.
type Tree struct {
	nodes  pairs // (parent, frame); node n is pair n-1
	cells  pairs // (node, labels)
	values rows
	limit  int
	folded Frame
	folds  int
}

// New makes a tree with width values to a cell. Once it holds more than limit bytes, Compact moves
// the contexts with the least of value 0 into the frame folded.
func New(width, limit int, folded Frame) *Tree {
	return &Tree{values: rows{width: width}, limit: limit, folded: folded}
}

// Child returns the context of frame when it is called from parent.
func (t *Tree) Child(parent Node, frame Frame) Node {
	return Node(t.nodes.intern(uint32(parent), frame) + 1)
}

// Parent splits a node other than Root into its caller's context and its own frame.
func (t *Tree) Parent(n Node) (Node, Frame) {
	parent, frame := t.nodes.at(int(n) - 1)
	return Node(parent), frame
}

// Add charges values to a context.
func (t *Tree) Add(n Node, labels Labels, values ...int64) {
	at := t.cells.intern(uint32(n), labels)
	if at == t.values.len {
		t.values.add()
	}
	t.values.raise(at, values)
}

// Cell is the weight of one context under one set of labels.
type Cell struct {
	Node   Node
	Labels Labels
	Values []int64
}

// Cells yields every cell, oldest first.
func (t *Tree) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for i := range t.cells.len() {
			node, labels := t.cells.at(i)
			if !yield(Cell{Node(node), labels, t.values.at(i)}) {
				return
			}
		}
	}
}

// Len is the number of nodes, the root included.
func (t *Tree) Len() int { return t.nodes.len() + 1 }

// Bytes is the memory that the tree's contents take.
func (t *Tree) Bytes() int { return t.nodes.bytes() + t.cells.bytes() + 8*t.cells.len()*t.values.width }

// Blank returns a tree to collect weights for Excerpt.
func (t *Tree) Blank() *Tree { return New(t.values.width, 0, 0) }

// copyNodes puts each node where place says, given its parent's new place.
func (t *Tree) copyNodes(place func(n, parent Node, frame Frame) Node) (moved []Node) {
	moved = make([]Node, t.Len())
	for n := Root + 1; int(n) < len(moved); n++ {
		parent, frame := t.Parent(n)
		moved[n] = place(n, moved[parent], frame)
	}
	return moved
}
