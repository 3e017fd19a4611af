// Package stacktrace turns the copy of a stack into a node of the calling-context tree. Its stack traces
// are incremental: it decodes each code address once, and only checks the frames that a sample shares with
// the thread's previous one. It is pure Go over a memory reader, so it runs as well on a saved sample as
// inside a JVM.
//
// A walk goes from the leaf to the root, one step for each physical frame. A site is a decoded code
// address. A round is one batch of samples: whatever was decoded earlier is checked again at its first use
// in a round. An anchor is always HotSpot's JavaFrameAnchor.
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

// Unwinder is not safe for concurrent use.
type Unwinder struct {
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
	yield     func(frameState) bool // tryCaller; a closure for each guess would be garbage

	walk
}

// New returns an unwinder that adds frames to table and contexts to tree.
func New(vm *hotspot.VM, libraries *native.Libraries, table *frames.Table, tree *cct.Tree) *Unwinder {
	u := &Unwinder{vm: vm, libraries: libraries, table: table, tree: tree, truncated: table.Named(frames.Marker, schema.Truncated)}
	u.yield = u.tryCaller
	return u
}

// NextRound must be called between the taking of a sample and its unwinding: the VM may have freed code.
// One call serves all samples taken before it.
func (u *Unwinder) NextRound() {
	u.round++
	u.vm.NextRound()
	u.libraries.NextRound()
	if u.sites.Len() > maxSites {
		u.evict()
	}
}

// Result is an unwound sample.
type Result struct {
	Leaf    cct.Node
	Java    cct.Node // the context of the newest Java frame
	Virtual bool     // the stack is a virtual thread's
	Stale   bool     // the VM had freed code that the sample needs
	Frames  int
	Reused  int // how many of the frames came from the thread's history
}

// Unwind finds the calling context of s. previous is the history of the same thread, which it updates.
// The result is the same as with an empty History.
func (u *Unwinder) Unwind(s *sample.Sample, previous *History) Result {
	err := u.walkSample(s, previous)
	if u.joined > 0 && u.joined+len(u.steps) > MaxDepth {
		previous.Reset()
		err = u.walkSample(s, previous)
	}
	r := Result{Frames: u.joined + len(u.steps), Reused: u.joined, Stale: u.stale}
	switch {
	case errors.Is(err, errTruncated):
		r.Leaf = u.tree.Child(cct.Root, u.truncated)
	case err != nil:
		r.Leaf = u.tree.Child(cct.Root, u.table.Unresolved(err.Error()))
		r.Stale = r.Stale || errors.Is(err, hotspot.ErrNoCode) || errors.Is(err, hotspot.ErrNoMethod)
	case u.joined > 0:
		last := previous.steps[u.joined-1]
		r.Leaf, r.Java, u.virtual = last.node, last.java, previous.virtual
	}
	for i := range slices.Backward(u.steps) {
		step := &u.steps[i]
		if step.frame != 0 {
			r.Leaf = u.tree.Child(r.Leaf, step.frame)
		}
		if step.site != nil && step.site.java {
			r.Java = r.Leaf
		}
		step.node, step.java = r.Leaf, r.Java
	}
	r.Virtual = u.virtual
	if err != nil {
		previous.Reset()
	} else {
		u.remember(previous)
	}
	return r
}

func (u *Unwinder) walkSample(s *sample.Sample, previous *History) error {
	u.walk = walk{sample: s, previous: previous, steps: u.steps[:0], reads: u.reads[:0]}
	u.shared = u.check(previous)
	if s.Unmounted {
		first, err := u.chunk(s.Base, &site{})
		if err != nil {
			return err
		}
		return u.follow(first)
	}
	if s.Interrupted {
		return u.interrupted(registersAt, u.topAnchor())
	}
	if u.topAnchor() == 0 {
		u.addGuessed(nil)
		u.steps[0].frame = u.table.Named(frames.Marker, schema.NotJava)
		return nil
	}
	return u.follow(u.anchored(anchorAt))
}
