// Package replay saves samples with all the JVM's memory that their walks read, so that tests can
// unwind them again without a JVM.
package replay

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"jprof/cct"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/memory"
	"jprof/internal/unwind/native"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

// Process is what an unwinder needs of a JVM, apart from its memory.
type Process struct {
	Symbols  map[string]uint64
	LinkList uint64
	Stubs    []hotspot.Stub
}

// Saved is a set of samples.
type Saved struct {
	Process
	Image   memory.Image
	Samples []sample.Sample
	Threads []int      // the slot of each sample's thread
	Stacks  [][]string // what each sample was unwound to when it was saved
}

// Unwinder is an unwinder with a tree of its own.
type Unwinder struct {
	*stacktrace.Unwinder
	VM    *hotspot.VM
	Table *frames.Table
	Tree  *cct.Tree
}

// NewUnwinder opens a JVM. lookup finds the symbols that p lacks, and may be nil.
func (p *Process) NewUnwinder(mem memory.Reader, lookup hotspot.Symbols) (*Unwinder, error) {
	vm, err := hotspot.Open(mem, func(name string) uint64 {
		if lookup != nil {
			p.Symbols[name] = lookup(name)
		}
		return p.Symbols[name]
	})
	if err != nil {
		return nil, err
	}
	vm.AddStubs(p.Stubs)
	t := &Unwinder{VM: vm, Table: frames.NewTable()}
	t.Tree = cct.New(1, 1<<30, t.Table.Named(frames.Marker, "folded"))
	t.Unwinder = stacktrace.New(vm, native.NewLibraries(mem, p.LinkList, "java"), t.Table, t.Tree)
	return t, vm.FindCode()
}

// Stack lists a context, the leaf first. Inlined methods have entries of their own.
func (t *Unwinder) Stack(n cct.Node, javaOnly bool) []string {
	var stack []string
	for n != cct.Root {
		var id frames.ID
		n, id = t.Tree.Parent(n)
		f := t.Table.Frame(id)
		if javaOnly && f.Kind != frames.Java && f.Kind != frames.Marker {
			continue
		}
		if f.Kind == frames.Native {
			stack = append(stack, fmt.Sprintf("native+%#x", f.Address-f.Library.Bias))
		}
		for _, line := range f.Lines {
			stack = append(stack, Describe(t.Table.Function(line.Function), int(line.Number)))
		}
	}
	return stack
}

// Describe is an entry of Stack.
func Describe(f frames.Function, line int) string {
	return fmt.Sprintf("%s %s:%d", cmp.Or(f.SystemName, f.Name), f.File, line)
}

// Add keeps a copy of a sample.
func (s *Saved) Add(r *sample.Record) {
	kept := r.Sample
	kept.Stack = slices.Clone(kept.Stack)
	s.Samples, s.Threads = append(s.Samples, kept), append(s.Threads, r.Slot)
}

// Record unwinds the samples in their live JVM, and keeps what that reads.
func (s *Saved) Record(p Process, live memory.Reader, lookup hotspot.Symbols) error {
	s.Process, s.Image = p, memory.Image{}
	t, err := s.NewUnwinder(memory.Recorder{From: live, Image: s.Image}, lookup)
	if err != nil {
		return err
	}
	for i := range s.Samples {
		s.Stacks = append(s.Stacks, t.Stack(t.Unwind(&s.Samples[i], &stacktrace.History{}).Leaf, false))
	}
	t.NextRound() // a later round reads more, to check what this one has decoded
	for i := range s.Samples {
		t.Unwind(&s.Samples[i], &stacktrace.History{})
	}
	return nil
}

// Write stores s.
func (s *Saved) Write(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	return errors.Join(gob.NewEncoder(compressed).Encode(s), compressed.Close())
}

// Read loads what Write has stored.
func Read(r io.Reader) (*Saved, error) {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	s := &Saved{}
	return s, gob.NewDecoder(plain).Decode(s)
}
