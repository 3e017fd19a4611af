package safepoint

import (
	"cmp"
	"slices"

	"jprof/cct"
	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recording"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
	"jprof/jvmti"
	"jprof/stacktrace"
)

// tracer has the JVM walk the stacks. The walk cannot be incremental, but the merge is: the frames
// that a thread's last trace shares are neither named nor looked up again.
type tracer struct {
	env       jvmti.Env
	to        *recording.Recording
	global    bool
	handshake bool
	buffer    []jvmti.Frame // its length is the depth to ask for
	methods   map[uintptr]method
	table     *frames.Table // that ids are of
	ids       map[jvmti.Frame]frames.ID
	previous  map[capture.Thread]*merged
}

type method struct {
	function frames.Function
	lines    []frames.LineStart
}

// merged is a trace in the tree, from the root.
type merged struct {
	frames []jvmti.Frame
	nodes  []cct.Node
	folds  int
	skips  int // samples that have been left to a copy
}

// The caches start afresh past this many frames, or threads.
const maxFrames, maxThreads = 1 << 16, 1 << 10

func newTracer(env jvmti.Env, to *recording.Recording, global bool) *tracer {
	// Without these, frames only lack files and lines.
	_, _ = env.Take(jvmti.CanGetSourceFileName), env.Take(jvmti.CanGetLineNumbers)
	t := &tracer{env: env, to: to, global: global, handshake: env.Version() >= firstWithHandshakes, buffer: make([]jvmti.Frame, 256)}
	t.forget()
	return t
}

func (t *tracer) forget() {
	t.methods, t.ids, t.previous = map[uintptr]method{}, map[jvmti.Frame]frames.ID{}, map[capture.Thread]*merged{}
}

// skipDeep reports whether a thread's last trace was so deep that a copy stops it for less long, although a suspended
// thread has to sleep and be woken. Every so often it says no, so that the depth is measured again.
func (t *tracer) skipDeep(slot capture.Thread) bool {
	const deep, measureEvery = 400, 32
	last := t.previous[slot]
	if last == nil || len(last.frames) < deep {
		return false
	}
	last.skips++
	return last.skips%measureEvery != 0
}

func (t *tracer) sample(chosen []target, mounts jvmti.Mounts) {
	if len(t.ids) > maxFrames || len(t.previous) > maxThreads {
		t.forget()
	}
	threads, kinds := make([]jvmti.Thread, len(chosen)), make([]string, len(chosen))
	labels := make([]sample.Labels, len(chosen))
	for i, c := range chosen {
		threads[i], kinds[i] = c.thread, schema.JavaThread
		if mounted := mounts.On(threads[i]); mounted != 0 && !t.global {
			threads[i], kinds[i] = mounted, schema.VirtualThread
		}
		labels[i] = capture.Labels(t.env.ID(threads[i]))
	}
	for i, trace := range t.traces(threads) {
		if len(trace) == 0 {
			chosen[i].slot.Unreached(chosen[i].weight)
			continue
		}
		t.to.Traced(int(chosen[i].slot), t.env.Name(threads[i]), kinds[i], labels[i], chosen[i].weight, func(table *frames.Table, tree *cct.Tree) (cct.Node, int, int) {
			leaf, reused := t.merge(chosen[i].slot, trace, table, tree)
			return leaf, len(trace), reused
		})
	}
}

// traces asks again, for twice the depth, until every stack is whole. A thread that has ended has none.
func (t *tracer) traces(threads []jvmti.Thread) [][]jvmti.Frame {
	for {
		var traces [][]jvmti.Frame
		switch depth := len(t.buffer); {
		case t.global:
			traces, _ = t.env.AllStacks(threads, depth)
		case !t.handshake:
			traces, _ = t.env.Stacks(threads, depth)
		default:
			for _, thread := range threads {
				trace, _ := t.env.Stack(thread, t.buffer)
				traces = append(traces, slices.Clone(trace))
			}
		}
		cut := slices.ContainsFunc(traces, func(trace []jvmti.Frame) bool { return len(trace) == len(t.buffer) })
		if !cut || len(t.buffer) >= stacktrace.MaxDepth {
			return append(traces, make([][]jvmti.Frame, len(threads)-len(traces))...)
		}
		t.buffer = make([]jvmti.Frame, 2*len(t.buffer))
	}
}

func (t *tracer) merge(slot capture.Thread, trace []jvmti.Frame, table *frames.Table, tree *cct.Tree) (leaf cct.Node, reused int) {
	last := cmp.Or(t.previous[slot], &merged{})
	slices.Reverse(trace)
	if len(trace) >= stacktrace.MaxDepth {
		leaf = tree.Child(leaf, table.Named(frames.Marker, schema.Truncated))
	}
	if (len(trace) >= stacktrace.MaxDepth) != (len(last.frames) >= stacktrace.MaxDepth) {
		last.frames = nil // it has another root
	}
	t.previous[slot] = last
	for last.folds == tree.Folds() && reused < min(len(trace), len(last.frames)) && trace[reused] == last.frames[reused] {
		leaf = last.nodes[reused]
		reused++
	}
	last.frames, last.nodes, last.folds = trace, last.nodes[:reused], tree.Folds()
	for _, f := range trace[reused:] {
		leaf = tree.Child(leaf, t.frame(f, table))
		last.nodes = append(last.nodes, leaf)
	}
	return leaf, reused
}

func (t *tracer) frame(f jvmti.Frame, table *frames.Table) frames.ID {
	if t.table != table {
		t.table, t.ids = table, map[jvmti.Frame]frames.ID{}
	}
	if id, ok := t.ids[f]; ok {
		return id
	}
	m, ok := t.methods[f.Method]
	if !ok {
		var err error
		if m.function, m.lines, err = t.env.Method(f.Method); err != nil {
			return table.Unresolved("unloaded class")
		}
		t.methods[f.Method] = m
	}
	line := table.Line(m.function, frames.LineAt(m.lines, int(max(f.BCI, 0))))
	t.ids[f] = table.Add(frames.Frame{Kind: frames.Java, Lines: []frames.Line{line}})
	return t.ids[f]
}
