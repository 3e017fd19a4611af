// Package recording merges samples into one calling-context tree, under the labels of their threads.
package recording

import (
	"sync"
	"time"

	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/kernel"
	"jprof/internal/unwind/native"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

// Source is the JVM that a recording is of.
type Source struct {
	VM        *hotspot.VM // nil if its layout is unknown; then no sample has a stack to walk
	Libraries *native.Libraries
	// NewStubs gives the routines that the VM has generated since the last call.
	NewStubs func() []hotspot.Stub
	// NativeName gives the kernel's name of a thread, or "" if it is gone. Launcher is the name that threads inherit.
	NativeName func(slot int) string
	Launcher   string
	// Clock is the one that wall samples are dated by.
	Clock func() time.Duration
	// FromLaunch says that the recording began with the JVM.
	FromLaunch bool
	// Tick is the time between the kernel's ticks, or 0 if they take no samples.
	Tick time.Duration
	// KernelChain gives kernel frames, the leaf first, that were lately seen under a thread's system call.
	KernelChain func(slot int, pc, sp uint64) []uint64
}

// Recording is safe for concurrent use through its exported methods, apart from those of
// capture.Reader, which may be called only inside Read.
type Recording struct {
	mu       sync.Mutex
	source   Source
	config   options.Config
	columns  columns
	table    *frames.Table
	tree     *cct.Tree
	periods  periods
	cursors  [2]*Cursor         // by extent
	rare     stacktrace.History // serves the threads that are seldom sampled
	unwinder *stacktrace.Unwinder
	namer    *export.Namer
	kernel   kernel.Symbols
	labels   labels
	threads  []thread
	now      time.Time
	swept    time.Time
	stale    bool
	unloads  uint64
	inKernel bool // some sample has kernel frames
	active   bool // a thread other than the VM's own has been sampled

	pools               pools
	program, inAccounts time.Duration // CPU time since the start
	programBefore       time.Duration // the same at the start of this period

	spans                       map[spanKey]span
	states                      map[cct.Node]string
	ended                       time.Duration
	heap                        heap
	ticks, objects, contentions counter

	samples, frames, reused int64
}

// New starts a recording of the events of c.
func New(source Source, c options.Config) *Recording {
	r := &Recording{
		source: source, config: c, columns: newColumns(c.Events),
		pools: pools{}, spans: map[spanKey]span{}, states: map[cct.Node]string{}, heap: heap{freed: map[cct.Node]int{}},
	}
	table := frames.NewTable()
	r.tree = cct.New(len(r.columns.types), c.Memory, folded(table))
	r.useTable(table)
	return r
}

func folded(table *frames.Table) frames.ID { return table.Named(frames.Marker, schema.Folded) }

func (r *Recording) useTable(table *frames.Table) {
	r.table, r.namer = table, export.NewNamer(table, r.source.Libraries, &r.kernel)
	if r.source.VM != nil {
		r.source.VM.Forget(0) // no site needs them now
		r.unwinder = stacktrace.New(r.source.VM, r.source.Libraries, table, r.tree)
	}
}

// Read runs drain, which passes records to r. It reports whether the VM is freeing code, so that
// samples should not wait long to be traced, and whether a sample was of any thread but the VM's own.
func (r *Recording) Read(drain func()) (stale, active bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	drain()
	r.namer.NameClosable()
	r.sweep()
	stale, active = r.stale, r.active
	r.stale, r.active = false, false
	return stale, active
}

// NextRound implements capture.Reader.
func (r *Recording) NextRound() {
	r.now = time.Now()
	if r.unwinder != nil {
		r.source.VM.AddStubs(r.source.NewStubs())
		r.unwinder.NextRound()
	}
}

// Sample implements capture.Reader.
func (r *Recording) Sample(s *sample.Record) {
	if s.Event == sample.WallUntil {
		r.endSpan(spanOf(s), time.Duration(s.Weight))
		return
	}
	r.makeRoom()
	t := r.thread(s.Slot)
	var traced stacktrace.Result
	if s.Marker != "" {
		traced.Leaf = r.marker(s.Marker)
	} else {
		traced = r.unwinder.Unwind(&s.Sample, r.traceOf(t))
		t.sampled, r.stale = r.now, r.stale || traced.Stale || s.Epoch.Unloads > r.unloads
		r.unloads = max(r.unloads, s.Epoch.Unloads)
		r.count(traced.Frames, traced.Reused)
	}
	at := place{traced.Leaf, r.labels.programSets.find(r.labelsOf(t, s, traced), s.Labels)}
	r.active = r.active || s.Event != sample.CPU || t.kind == schema.JavaThread || t.kind == schema.NativeThread
	switch s.Event {
	case sample.CPU:
		r.addCPU(t, s, traced, at)
	case sample.Wall, sample.WallFrom:
		at.labels = r.labels.with(at.labels, schema.StateLabel, r.stateOf(s, traced.Java))
		if s.Event == sample.Wall {
			r.chargeSpan(r.add, span{place: at}, time.Duration(s.Weight))
		} else {
			r.endSpan(spanOf(s), time.Duration(s.Weight))
			r.spans[spanOf(s)] = span{at, time.Duration(s.Weight)}
		}
	case sample.Alloc:
		r.addAlloc(t, s, at)
	case sample.Lock:
		at.labels = r.labels.withClass(at.labels, s.Class)
		r.add(at, charge{lock, 1, r.contentions.round(float64(s.Weight) / float64(s.Actual)), s.Weight})
	default:
		r.add(at, charge{counters + int(s.Event-sample.Counter), 1, 0, s.Weight})
	}
}

// Traced adds a stack that the JVM has walked. merge finds its context, and says how many frames it has
// and how many of them it reused.
func (r *Recording) Traced(slot int, name, kind string, own sample.Labels, weight time.Duration, merge func(*frames.Table, *cct.Tree) (leaf cct.Node, depth, reused int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.makeRoom()
	leaf, depth, reused := merge(r.table, r.tree)
	r.count(depth, reused)
	at := place{leaf, r.labels.programSets.find(r.labels.find(name, kind), own)}
	r.now, r.active = time.Now(), true
	r.hold(&r.thread(slot).account, heldSample{place: at, weight: weight, samples: 1})
}

// Lost adds samples of which nothing is known but their weight. CPU time is in the threads' accounts all the same.
func (r *Recording) Lost(lost sample.Lost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for event, l := range lost {
		if event := sample.Event(event); l.Weight != 0 && event != sample.CPU && event != sample.WallFrom && event != sample.WallUntil {
			measure, ok := map[sample.Event]int{sample.Wall: wall, sample.Alloc: alloc, sample.Lock: lock}[event]
			if !ok {
				measure = counters + int(event-sample.Counter)
			}
			r.add(place{r.marker(schema.Lost), r.labels.find(unknownThread, schema.NativeThread)}, charge{measure, l.Samples, l.Samples, l.Weight})
		}
	}
}

func (r *Recording) marker(name string) cct.Node {
	return r.tree.Child(cct.Root, r.table.Named(frames.Marker, name))
}

func (r *Recording) count(depth, reused int) {
	r.samples, r.frames, r.reused = r.samples+1, r.frames+int64(depth), r.reused+int64(reused)
}

func (r *Recording) makeRoom() {
	if r.labels.programSets.full() {
		r.coarsen()
	}
	if !r.tree.Full() {
		return
	}
	r.settleAll()
	for extent := range r.cursors { // the fold ends them anyway, and memory is at its peak during it
		r.dropCursor(extent)
	}
	moved := r.tree.Compact()
	r.move(func(at place) place { return place{moved[at.node], at.labels} })
}

// settleAll puts the weight of all samples so far into the tree, that of the threads that are waiting too.
func (r *Recording) settleAll() {
	r.eachAccount(func(a *account) { a.settle(a.unsettled(), r.add) })
	now := r.wallNow()
	for key, s := range r.spans {
		r.chargeSpan(r.add, s, now)
		r.spans[key] = span{s.place, max(s.since, now)}
	}
}

// move follows a change of the tree's numbers.
func (r *Recording) move(to func(place) place) {
	for key, s := range r.spans {
		r.spans[key] = span{to(s.place), s.since}
	}
	r.heap.move(to)
	r.eachAccount(func(a *account) { a.move(to) })
	for i := range r.threads {
		r.threads[i].check.forgetContexts()
	}
	clear(r.states)
}
