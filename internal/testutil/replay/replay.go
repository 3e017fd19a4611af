// Package replay saves samples with all the JVM's memory that their walks read, so that tests can
// trace them again without a JVM.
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

// Process is what a tracer needs of a JVM, apart from its memory.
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
	Stacks  [][]string // what each sample was traced to when it was saved
}

// Tracer is a tracer with a tree of its own.
type Tracer struct {
	*stacktrace.Tracer
	VM    *hotspot.VM
	Table *frames.Table
	Tree  *cct.Tree
}

// NewTracer opens a JVM. lookup finds the symbols that p lacks, and may be nil.
func (p *Process) NewTracer(mem memory.Reader, lookup hotspot.Symbols) (*Tracer, error) {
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
	t := &Tracer{VM: vm, Table: frames.NewTable()}
	t.Tree = cct.New(1, 1<<30, t.Table.Named(frames.Marker, "folded"))
	t.Tracer = stacktrace.New(vm, native.NewLibraries(mem, p.LinkList, "java"), t.Table, t.Tree)
	return t, vm.FindCode()
}

// Stack lists a context, the leaf first. Inlined methods have entries of their own.
func (t *Tracer) Stack(n cct.Node, javaOnly bool) []string {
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

// Record traces the samples in their live JVM, and keeps what that reads.
func (s *Saved) Record(p Process, live memory.Reader, lookup hotspot.Symbols) error {
	s.Process, s.Image = p, memory.Image{}
	t, err := s.NewTracer(memory.Recorder{From: live, Image: s.Image}, lookup)
	if err != nil {
		return err
	}
	for i := range s.Samples {
		s.Stacks = append(s.Stacks, t.Stack(t.Trace(&s.Samples[i], &stacktrace.Trace{}).Leaf, false))
	}
	t.NextRound() // a later round reads more, to check what this one has decoded
	for i := range s.Samples {
		t.Trace(&s.Samples[i], &stacktrace.Trace{})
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
