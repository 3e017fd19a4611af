// Package recording merges samples into one calling-context tree, under the labels of their threads.
// It is pure Go, and may import everything on the path from sample to export.
package recording

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/export"
	"jprof/internal/frames"
	"jprof/internal/hotspot"
	"jprof/internal/kernel"
	"jprof/internal/native"
	"jprof/internal/sample"
	"jprof/internal/schema"
	"jprof/stacktrace"
)

// Source is the JVM that a recording is of.
type Source struct {
	VM        *hotspot.VM // nil if its layout is unknown; then no sample has a stack to walk
	Libraries *native.Libraries
	// NewStubs gives the routines that the VM has generated since the last call.
	NewStubs func() []hotspot.Stub
	// NativeName gives the present name of a thread that is not Java's, or "" if it has none of its own.
	NativeName func(slot int) string
}

// Recording is safe for concurrent use through its exported methods, apart from those of
// capture.Reader, which may be called only inside Read.
type Recording struct {
	mu      sync.Mutex
	source  Source
	table   *frames.Table
	tree    *cct.Tree
	tracer  *stacktrace.Tracer
	namer   export.Namer
	labels  labels
	threads []thread
	now     time.Time
	swept   time.Time
	stale   bool
	unloads uint64

	samples, frames, reused int64
}

// New starts a recording whose tree may take limit bytes.
func New(source Source, limit int) *Recording {
	r := &Recording{source: source, table: frames.NewTable()}
	r.tree = cct.New(len(sampleTypes), limit, r.table.Named(frames.Marker, schema.Folded))
	r.namer = export.Namer{Table: r.table, Libraries: source.Libraries}
	if source.VM != nil {
		r.tracer = stacktrace.New(source.VM, source.Libraries, r.table, r.tree)
	}
	return r
}

// Read runs drain, which passes records to r. It reports whether the VM is freeing code, so that
// samples should not wait long to be traced.
func (r *Recording) Read(drain func()) (stale bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stale = false
	drain()
	r.sweep()
	return r.stale
}

// NextRound implements capture.Reader.
func (r *Recording) NextRound() {
	r.now = time.Now()
	if r.tracer != nil {
		r.source.VM.AddStubs(r.source.NewStubs())
		r.tracer.NextRound()
	}
}

// Sample implements capture.Reader.
func (r *Recording) Sample(s *sample.Record) {
	r.makeRoom()
	t := r.thread(s.Slot)
	var traced stacktrace.Result
	if s.Marker != "" {
		traced.Leaf = r.marker(s.Marker)
	} else {
		traced = r.tracer.Trace(&s.Sample, &t.trace)
		t.sampled, r.stale = r.now, r.stale || traced.Stale || s.Epoch.Unloads > r.unloads
		r.unloads = max(r.unloads, s.Epoch.Unloads)
		r.count(traced.Frames, traced.Reused)
	}
	labels := r.labelsOf(t, s, traced)
	switch {
	case s.Weight == 0:
		r.refine(t, traced)
	case s.Coarse:
		r.hold(t, traced, labels, s.Weight)
	default:
		r.add(traced.Leaf, labels, s)
	}
}

// add shares a sample's weight among the kernel's records: one signal may follow several periods.
func (r *Recording) add(leaf cct.Node, labels cct.Labels, s *sample.Record) {
	var chains time.Duration
	for range kernel.Chains(s.Kernel) {
		chains++
	}
	left := s.Weight
	for chain := range kernel.Chains(s.Kernel) {
		node, weight := leaf, left/chains
		for i, addr := range slices.Backward(chain) {
			if i > 0 {
				addr-- // a call may be the last instruction of its function
			}
			node = r.tree.Child(node, r.table.Add(frames.Frame{Kind: frames.Kernel, Address: addr}))
		}
		r.tree.Add(node, labels, 1, int64(weight))
		left, chains = left-weight, chains-1
	}
	if left != 0 {
		r.tree.Add(leaf, labels, 1, int64(left))
	}
}

// Traced adds a stack that the JVM has walked. merge finds its context, and says how many frames it has
// and how many of them it reused.
func (r *Recording) Traced(name, kind string, weight time.Duration, merge func(*frames.Table, *cct.Tree) (leaf cct.Node, depth, reused int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.makeRoom()
	leaf, depth, reused := merge(r.table, r.tree)
	r.count(depth, reused)
	r.tree.Add(leaf, r.labels.find(name, kind), 1, int64(weight))
}

// Lost adds samples of which nothing is known but their weight.
func (r *Recording) Lost(samples int64, weight time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if weight != 0 {
		r.tree.Add(r.marker(schema.Lost), r.labels.find(unknownThread, schema.NativeThread), samples, int64(weight))
	}
}

func (r *Recording) marker(name string) cct.Node {
	return r.tree.Child(cct.Root, r.table.Named(frames.Marker, name))
}

func (r *Recording) count(depth, reused int) {
	r.samples, r.frames, r.reused = r.samples+1, r.frames+int64(depth), r.reused+int64(reused)
}

func (r *Recording) makeRoom() {
	if r.tree.Full() {
		r.settleAll(r.tree, true)
		r.tree.Compact()
	}
}

var sampleTypes = []profile.ValueType{{Type: schema.Samples, Unit: "count"}, {Type: schema.CPU, Unit: "nanoseconds"}}

// Profile returns all that has been recorded so far. Its time, period and further comments are the caller's to add.
func (r *Recording) Profile() *profile.Profile {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A plain copy keeps the numbers of nodes, so the samples that are held back can go into it alone.
	tree := r.tree.Map(func(id frames.ID) frames.ID { return id })
	r.settleAll(tree, false)
	return r.export(tree)
}

func (r *Recording) export(tree *cct.Tree) *profile.Profile {
	p := &profile.Profile{DefaultSampleType: schema.CPU}
	for _, t := range sampleTypes {
		p.SampleType = append(p.SampleType, &t)
	}
	p.PeriodType = p.SampleType[1]
	p.Comments = []string{fmt.Sprintf("frames: %d in %d stacks, %d of them reused", r.frames, r.samples, r.reused)}
	export.Fill(p, r.namer.Named(tree), r.table, r.labels.pprof)
	return p
}
