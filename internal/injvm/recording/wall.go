package recording

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jprof/cct"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// span is a sample that stands for all of a thread's wall time until further notice.
type span struct {
	place
	since time.Duration
}

// spanKey is an unmounted virtual thread's id, or a platform thread's slot under the top bit.
type spanKey uint64

func slotKey(slot int) spanKey { return 1<<63 | spanKey(slot) }

func spanOf(s *sample.Record) spanKey {
	switch {
	case s.Unmounted:
		return spanKey(s.Mounted)
	case s.Event == sample.WallUntil && s.Actual != 0:
		return spanKey(s.Actual)
	}
	return slotKey(s.Slot)
}

func (r *Recording) chargeSpan(add func(place, charge), s span, until time.Duration) {
	if length := until - s.since; length > 0 {
		add(s.place, charge{wall, r.ticks.round(float64(length) / float64(r.config.WallInterval)), 0, int64(length)})
	}
}

func (r *Recording) endSpan(key spanKey, until time.Duration) {
	if s, ok := r.spans[key]; ok {
		r.chargeSpan(r.add, s, until)
		delete(r.spans, key)
	}
}

// EndWall ends the wall time of the threads that are waiting.
func (r *Recording) EndWall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = r.source.Clock()
}

func (r *Recording) wallNow() time.Duration {
	if r.ended != 0 || len(r.spans) == 0 {
		return r.ended
	}
	return r.source.Clock()
}

// waits tells a thread's state from the methods at the top of its stack. Further from the leaf, they
// are more telling: a lock or a sleep may be made of parks.
var waits = []struct{ prefix, state string }{
	{"java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.", schema.Parked},
	{"java.util.concurrent.locks.Reentrant", schema.Locked},
	{"java.util.concurrent.locks.StampedLock.", schema.Locked},
	{"java.util.concurrent.Semaphore.", schema.Locked},
	{"java.lang.Thread.sleep", schema.Sleeping},
	{"java.lang.VirtualThread.sleep", schema.Sleeping},
	{"sun.nio.ch.", schema.IO},
	{"java.lang.VirtualThread.park", schema.Parked},
	{"java.lang.VirtualThread.tryYield", schema.Running},
	{"jdk.internal.misc.Unsafe.park", schema.Parked},
	{"sun.misc.Unsafe.park", schema.Parked},
	{"java.lang.Object.wait", schema.Parked},
	{"java.lang.ref.Reference.waitFor", schema.Parked},
}

var waitMethods = []string{
	"jdk.internal.misc.Unsafe.park", "sun.misc.Unsafe.park", "java.lang.Object.wait", "java.lang.Thread.sleep", "java.lang.ref.Reference.waitFor",
}

func (r *Recording) stateOf(s *sample.Record, java cct.Node) string {
	switch {
	case s.Activity == sample.Running:
		return schema.Running
	case s.Activity == sample.InCall:
		return schema.IO
	case s.Activity == sample.Entering:
		return schema.Locked
	case java == cct.Root:
		return schema.Parked
	case s.Event == sample.WallFrom && !s.Unmounted && !r.endsInWait(java):
		return schema.Running // the VM has stopped it, for a collection or another safepoint
	}
	state, ok := r.states[java]
	if !ok {
		state = r.waitAt(java)
		r.states[java] = state
	}
	return cmp.Or(state, schema.Locked) // nothing else unmounts a virtual thread
}

// endsInWait reports whether the leaf is one of the native methods in which a platform thread asks the VM to wait.
func (r *Recording) endsInWait(node cct.Node) bool {
	_, id := r.tree.Parent(node)
	lines := r.table.Frame(id).Lines
	return len(lines) > 0 && slices.ContainsFunc(waitMethods, func(prefix string) bool {
		return strings.HasPrefix(r.table.Function(lines[0].Function).Name, prefix)
	})
}

// waitAt reads the JDK's frames from the leaf, up to the program's own or to its call of a wait.
func (r *Recording) waitAt(node cct.Node) (state string) {
	const deepest = 16
	for depth := 0; node != cct.Root && depth < deepest; {
		var id frames.ID
		node, id = r.tree.Parent(node)
		for _, line := range r.table.Frame(id).Lines {
			name := r.table.Function(line.Function).Name
			if depth++; !schema.InJDK(name) {
				return state
			}
			for _, w := range waits {
				if !strings.HasPrefix(name, w.prefix) {
					continue
				}
				if state = w.state; w.state != schema.Parked || strings.Contains(name, "$ConditionObject.") {
					return state
				}
			}
		}
	}
	return state
}
