package recording

import (
	"bytes"
	"slices"
	"time"

	"jprof/cct"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

type thread struct {
	name, kind string
	labels     cct.Labels
	settled    bool // labels is set, and stays unless a sample brings another name
	trace      *stacktrace.History
	sampled    time.Time
	burst      int // samples since the last long gap

	// The names in the latest samples of the thread itself and of a virtual thread on it.
	own, mounted lastName

	allocs allocs

	account      account
	check        tickCheck
	usage        Usage
	pool, poolOf string // the name without its numbers, and the name that this was made from
}

type lastName struct {
	bytes  []byte
	labels cct.Labels
	set    bool
}

func (r *Recording) thread(slot int) *thread {
	for slot >= len(r.threads) {
		r.threads = append(r.threads, thread{name: unknownThread, kind: schema.JavaThread})
	}
	return &r.threads[slot]
}

// Thread implements capture.Reader. A thread is announced when it starts, and again when it enters the JVM or ends.
func (r *Recording) Thread(slot int, kind, name string) {
	t := r.thread(slot)
	r.endSpan(slotKey(slot), r.wallNow())
	before := *t
	*t = thread{name: frames.Text(name), kind: kind, account: t.account, check: t.check, usage: t.usage}
	// The safepoint engine samples only Java threads, and may do so before their announcement has been read.
	if before.kind == schema.JavaThread || r.config.Engine == options.Safepoint || len(t.account.held) == 0 && t.account.taken == 0 {
		return
	}
	// Its samples so far may have been read before it had a name, or after it was gone.
	if kind != schema.JavaThread && (t.name == "" || t.name == r.source.Launcher) {
		t.name = before.name
	}
	for i := range t.account.held {
		t.account.held[i].labels = r.ownLabels(t, slot, t.account.held[i].node)
	}
}

func (r *Recording) labelsOf(t *thread, s *sample.Record, traced stacktrace.Result) cct.Labels {
	switch {
	case s.Mounted != 0 && s.Name.Known:
		return r.labels.learn(s.Mounted, r.named(&t.mounted, s.Name, schema.VirtualThread))
	case s.Mounted != 0:
		return r.labels.recall(s.Mounted)
	case s.Name.Known:
		t.labels, t.settled = r.named(&t.own, s.Name, t.kind), true
	}
	return r.ownLabels(t, s.Slot, traced.Leaf)
}

// ownLabels are those of a platform thread. leaf is one of its stacks, or the root.
func (r *Recording) ownLabels(t *thread, slot int, leaf cct.Node) cct.Labels {
	switch {
	case t.settled:
	case t.kind == schema.JavaThread:
		t.labels, t.settled = r.labels.find(t.name, t.kind), true
	default:
		// Such a thread names itself after it starts, and until then has the launcher's name.
		if t.name == "" || t.name == r.source.Launcher {
			t.name = r.source.NativeName(slot)
		}
		if t.name == "" || t.name == r.source.Launcher {
			t.name = r.nameByLoop(leaf)
		}
		t.kind = hotspot.ThreadKind(t.name)
		t.labels, t.settled = r.labels.find(t.name, t.kind), t.name != "" || leaf != cct.Root
	}
	return t.labels
}

func (r *Recording) named(last *lastName, name sample.Name, kind string) cct.Labels {
	if !last.set || !bytes.Equal(last.bytes, name.Bytes) {
		*last = lastName{append(last.bytes[:0], name.Bytes...), r.labels.find(name.String(), kind), true}
	}
	return last.labels
}

func (r *Recording) nameByLoop(leaf cct.Node) string {
	const nearRoot = 7
	var ids []frames.ID
	for node := leaf; node != cct.Root; {
		var id frames.ID
		node, id = r.tree.Parent(node)
		ids = append(ids, id)
	}
	ids = ids[max(len(ids)-nearRoot, 0):]
	r.namer.Resolve(slices.Values(ids))
	for _, id := range ids {
		if name := hotspot.ThreadRunning(r.table.Function(r.table.Frame(r.namer.Frame(id)).Lines[0].Function).Name); name != "" {
			return name
		}
	}
	return ""
}

// traceOf lets a thread keep its trace only while it is sampled often. A pool may have thousands.
func (r *Recording) traceOf(t *thread) *stacktrace.History {
	if r.now.Sub(t.sampled) > time.Second {
		t.trace, t.burst = nil, 0
	}
	const few = 4
	t.burst = min(t.burst+1, few)
	if t.burst < few {
		return &r.rare
	}
	if t.trace == nil {
		t.trace = &stacktrace.History{}
	}
	return t.trace
}

// sweep lets go of what threads have not needed for a while.
func (r *Recording) sweep() {
	const timeout = 5 * time.Second
	if r.now.Sub(r.swept) < timeout {
		return
	}
	r.swept = r.now
	for i := range r.threads {
		if t := &r.threads[i]; r.now.Sub(t.sampled) > timeout {
			t.trace = nil
			t.check.forgetContexts()
			if t.account.unread == 0 {
				r.settleIfDue(&t.account)
			}
		}
	}
	for _, pool := range r.pools {
		r.settleIfDue(pool)
	}
}
