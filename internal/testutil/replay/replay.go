// Package replay saves samples with all the JVM's memory that their walks read, so that tests can
// trace them again without a JVM. It may import stacktrace and what that does.
package replay

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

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

// Stack spells out a context, the leaf first. Inlined methods have entries of their own.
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

// Record traces samples in a live JVM, and keeps what that reads.
func Record(p Process, live memory.Reader, lookup hotspot.Symbols, samples []sample.Sample) (*Saved, error) {
	s := &Saved{Process: p, Image: memory.Image{}, Samples: samples}
	t, err := s.NewTracer(memory.Recorder{From: live, Image: s.Image}, lookup)
	if err != nil {
		return nil, err
	}
	for i := range samples {
		s.Stacks = append(s.Stacks, t.Stack(t.Trace(&samples[i], &stacktrace.Trace{}).Leaf, false))
	}
	return s, nil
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
