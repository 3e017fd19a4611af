// Package frames numbers the frames that stacks are made of. It holds copies of their names, so a
// frame outlives the class that it came from.
package frames

import (
	"cmp"
	"hash/maphash"
	"slices"

	"jprof/internal/shared/schema"
	"jprof/internal/unwind/native"
)

// ID numbers a frame, from 1.
type ID = uint32

// Kind says where a frame's code comes from.
type Kind uint8

// Kinds of frame.
const (
	Marker Kind = iota
	Java
	Stub
	Native
	Kernel
)

// Function is a method, or any other named code.
type Function struct {
	Name, SystemName, File string
}

// Line is a place in a function.
type Line struct {
	Function uint32 // an index for Table.Function
	Number   int32
}

// Frame is one physical frame. Native and kernel frames have an address until they are named.
type Frame struct {
	Kind    Kind
	Lines   []Line // the innermost inlined method first
	Library *native.Library
	Address uint64
}

// Limit bounds the table, in bytes, for programs that generate new classes without end.
const Limit = 64 << 20

// entry is a Frame whose lines are a part of the table's.
type entry struct {
	address uint64
	library *native.Library
	first   uint32
	count   uint16
	kind    Kind
}

// Table is not safe for concurrent use.
type Table struct {
	frames          list[entry]
	lines           list[Line]
	functions       list[Function]
	byFrame, byName index
	bytes           int
	overflow        ID
}

// NewTable returns a table without frames of the program.
func NewTable() *Table {
	t := &Table{}
	t.frames.add(entry{})
	t.overflow = t.Unresolved("too many distinct frames")
	return t
}

// Frame looks up an ID.
func (t *Table) Frame(id ID) Frame {
	e := t.frames.at(id)
	return Frame{e.kind, t.lines.slice(e.first, uint32(e.count)), e.library, e.address}
}

// Frozen returns a table in which another goroutine may look up what t has so far.
func (t *Table) Frozen() *Table {
	return &Table{frames: t.frames, lines: t.lines, functions: t.functions}
}

// Len is one more than the greatest ID.
func (t *Table) Len() int { return int(t.frames.len) }

// Bytes is about the memory that the table takes.
func (t *Table) Bytes() int { return t.bytes }

// Copy adds a frame of another table.
func (t *Table) Copy(from *Table, id ID) ID {
	f := from.Frame(id)
	f.Lines = slices.Clone(f.Lines)
	for i, line := range f.Lines {
		f.Lines[i] = t.Line(from.Function(line.Function), int(line.Number))
	}
	return t.Add(f)
}

// Functions is one more than the greatest Line.Function.
func (t *Table) Functions() int { return int(t.functions.len) }

// Function looks up Line.Function.
func (t *Table) Function(i uint32) Function { return *t.functions.at(i) }

var seed = maphash.MakeSeed()

// Line returns a place in f.
func (t *Table) Line(f Function, number int) Line {
	hash := uint32(maphash.String(seed, cmp.Or(f.SystemName, f.Name)))
	i, ok := t.byName.find(hash, func(i uint32) bool { return *t.functions.at(i) == f })
	if !ok && t.bytes < Limit {
		i = t.functions.add(f)
		t.byName.add(hash, i)
		t.bytes += 80 + len(f.Name) + len(f.SystemName) + len(f.File)
	}
	return Line{i, int32(number)}
}

// Add returns the ID of f. The table keeps a copy of f.Lines.
func (t *Table) Add(f Frame) ID {
	hash := f.hash()
	id, ok := t.byFrame.find(hash, func(id ID) bool {
		old := t.Frame(id)
		return old.Kind == f.Kind && old.Address == f.Address && old.Library == f.Library && slices.Equal(old.Lines, f.Lines)
	})
	switch {
	case ok:
		return id
	case t.bytes >= Limit:
		return t.overflow
	}
	id = t.frames.add(entry{f.Address, f.Library, t.lines.add(f.Lines...), uint16(len(f.Lines)), f.Kind})
	t.byFrame.add(hash, id)
	t.bytes += 48 + 10*len(f.Lines)
	return id
}

func (f *Frame) hash() uint32 {
	const golden = 0x9e3779b97f4a7c15
	sum := f.Address * golden
	if f.Library != nil { // a program may load one library again and again, at the same address
		sum += maphash.Comparable(seed, f.Library)
	}
	for _, line := range f.Lines {
		sum = (sum>>32 ^ sum + uint64(line.Function)<<20 + uint64(line.Number)) * golden
	}
	return uint32(sum >> 32)
}

// Named returns a frame that has only a name.
func (t *Table) Named(kind Kind, name string) ID {
	return t.Add(Frame{Kind: kind, Lines: []Line{t.Line(Function{Name: name}, 0)}})
}

// Unresolved returns the marker for frames that could not be unwound.
func (t *Table) Unresolved(reason string) ID { return t.Named(Marker, schema.Unresolved(reason)) }
