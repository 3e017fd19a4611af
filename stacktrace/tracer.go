// Package stacktrace is the incremental unwinder. It turns the copy of a stack into a node of the
// calling-context tree. It decodes each code address once, and the frames that a thread's previous
// sample shares are only checked. It is pure Go over a memory reader, so it runs as well on a saved
// sample as inside a JVM. It may import cct, frames, hotspot, native, sample and schema.
package stacktrace

import (
	"errors"
	"slices"

	"jprof/cct"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/addrmap"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/native"
	"jprof/internal/unwind/sample"
)

// MaxDepth is the most physical frames in a stack. A deeper one keeps its newest, under a marker.
const MaxDepth = 1 << 14

// Tracer is not safe for concurrent use.
type Tracer struct {
	vm        *hotspot.VM
	libraries *native.Libraries
	table     *frames.Table
	tree      *cct.Tree

	sites     addrmap.Map[site] // by pc, or by bytecode pointer
	noCallee  site              // stands for the callee of a leaf
	round     uint64
	scopes    []hotspot.Scope
	lines     []frames.Line
	truncated frames.ID
	text      [1024]byte
	yield     func(cursor) bool // tryCaller; a closure for each guess would be garbage

	walk
}

// New returns a tracer that adds frames to table and contexts to tree.
func New(vm *hotspot.VM, libraries *native.Libraries, table *frames.Table, tree *cct.Tree) *Tracer {
	t := &Tracer{vm: vm, libraries: libraries, table: table, tree: tree, truncated: table.Named(frames.Marker, schema.Truncated)}
	t.yield = t.tryCaller
	return t
}

// NextRound must be called between the taking of a sample and its trace: the VM may have freed code.
// One call serves all samples taken before it.
func (t *Tracer) NextRound() {
	t.round++
	t.vm.NextRound()
	t.libraries.NextRound()
	if t.sites.Len() > maxSites {
		t.evict()
	}
}

// Result is a traced sample.
type Result struct {
	Leaf    cct.Node
	Java    cct.Node // the context of the newest Java frame
	Virtual bool     // the stack is a virtual thread's
	Stale   bool     // the VM had freed code that the sample needs
	Frames  int
	Reused  int // how many of the frames came from the previous trace
}

// Trace finds the calling context of s. previous is the same thread's last trace, and becomes this
// one. The result is the same as with an empty Trace.
func (t *Tracer) Trace(s *sample.Sample, previous *Trace) Result {
	err := t.unwind(s, previous)
	if t.joined > 0 && t.joined+len(t.steps) > MaxDepth {
		previous.Reset()
		err = t.unwind(s, previous)
	}
	r := Result{Frames: t.joined + len(t.steps), Reused: t.joined, Stale: t.stale}
	switch {
	case errors.Is(err, errTruncated):
		r.Leaf = t.tree.Child(cct.Root, t.truncated)
	case err != nil:
		r.Leaf = t.tree.Child(cct.Root, t.table.Unresolved(err.Error()))
		r.Stale = r.Stale || errors.Is(err, hotspot.ErrNoCode) || errors.Is(err, hotspot.ErrNoMethod)
	case t.joined > 0:
		last := previous.steps[t.joined-1]
		r.Leaf, r.Java, t.virtual = last.node, last.java, previous.virtual
	}
	for i := range slices.Backward(t.steps) {
		step := &t.steps[i]
		if step.frame != 0 {
			r.Leaf = t.tree.Child(r.Leaf, step.frame)
		}
		if step.site != nil && step.site.java {
			r.Java = r.Leaf
		}
		step.node, step.java = r.Leaf, r.Java
	}
	r.Virtual = t.virtual
	if err != nil {
		previous.Reset()
	} else {
		t.remember(previous)
	}
	return r
}

func (t *Tracer) unwind(s *sample.Sample, previous *Trace) error {
	t.walk = walk{sample: s, previous: previous, steps: t.steps[:0], reads: t.reads[:0]}
	t.shared = t.check(previous)
	if s.Unmounted {
		first, err := t.chunk(s.Base, &site{})
		if err != nil {
			return err
		}
		return t.follow(first)
	}
	if s.Interrupted {
		return t.interrupted(registersAt, t.topAnchor())
	}
	if t.topAnchor() == 0 {
		t.lead(nil)
		t.steps[0].frame = t.table.Named(frames.Marker, schema.NotJava)
		return nil
	}
	return t.follow(t.anchored(anchorAt))
}
