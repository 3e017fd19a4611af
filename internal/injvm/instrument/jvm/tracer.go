// Package jvm runs exact tracing inside the JVM: it defines the probes, hands classes to the rewriter, and feeds
// the threads' buffers to the pipeline.
package jvm

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../../../../build/include
#include "trace.h"

#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/google/pprof/profile"

	"jprof/internal/injvm/instrument/rewrite"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/jvmti"
)

// timeout is how long a thread of the JVM's waits for Go before it ends the tracing.
const timeout = 30 * time.Second

// beforeReading is for tests.
var beforeReading = func() {}

// Tracer is the JVM's one tracing.
type Tracer struct {
	names    []string
	program  *trace.Program
	mu       sync.Mutex
	pipeline *trace.Pipeline
	stopped  bool
	covered  atomic.Int64
	ballast  []byte // never touched; it spares the rewriter most of Go's collections
}

// AtLaunch reports whether the JVM has yet to start. Later, methods that are running could get no probes.
func AtLaunch() bool { return bool(C.jprof_trace_at_launch()) }

// Start must come before the application's first class. vm is nil if its layout is unknown.
func Start(env jvmti.Env, vm *hotspot.VM, specs []trace.Spec, include []string) (*Tracer, error) {
	needs, program, shared := trace.NeedsOf(specs), trace.NewProgram(), &C.jprof_shared
	t := &Tracer{program: program, pipeline: trace.NewPipeline(program, specs, shards(), shim.Go), ballast: make([]byte, 16<<20)}
	for _, s := range specs {
		t.names = append(t.names, s.Name)
	}
	shared.events, shared.timeout_ms = C.int64_t(needs.Events), C.int32_t(timeout.Milliseconds())
	shared.adopts, shared.forwarded = C.int64_t(needs.Fields&trace.AllObjects), C.jprof_trace_reserve(4*rewrite.MostSignatures)
	if needs.UntracedAccesses() {
		shared.watches_fields = 1
	}
	reserved := shared.forwarded != 0 && bool(C.jprof_threads_open())
	if needs.Identity() {
		heap, size := heapIfMovedOnlyInPauses(vm)
		shared.identifies, reserved = 1, reserved && bool(C.jprof_objects_open(C.uintptr_t(heap), C.size_t(size)))
	}
	if !reserved {
		return nil, errors.New("it needs 18 GiB of address space, though not of memory; raise ulimit -v, or allow overcommit")
	}
	objects := unsafe.Slice(at[C.struct_jprof_object](uint64(shared.objects)), int(shared.identifies)*(C.JPROF_NUMBER+1))
	t.pipeline.Size = func(o trace.Object) int64 { return 8 * int64(objects[o].words) }
	allowHugeMethods(vm)

	jni, probe := at[C.JNIEnv](env.Address()), probeClass(env.Version())
	name := []byte(schema.ProbeClass + "\x00")
	if failure := C.jprof_trace_open(jni, (*C.char)(unsafe.Pointer(&name[0])), unsafe.Pointer(&probe[0]), C.jint(len(probe))); failure != nil {
		return nil, errors.New(C.GoString(failure))
	}
	if shared.misses_fields != 0 {
		program.ExposeAll()
	}
	r := &rewrite.Rewriter{Program: program, Needs: needs, Filter: rewrite.NewFilter(include), Forwards: func(signature int) {
		*at[int32](uint64(shared.forwarded) + 4*uint64(signature)) = 1
	}}
	shim.Go(func() { t.serveClasses(r) })
	shim.Go(t.run)
	if failure := C.jprof_trace_hook(jni, C.bool(r.Filter.MayCoverJDK())); failure != nil {
		t.Stop()
		return nil, errors.New(C.GoString(failure))
	}
	return t, nil
}

func at[T any](address uint64) *T { return (*T)(unsafe.Add(nil, address)) }

// shards leaves half of the cores to the program.
func shards() int {
	n := 1
	for 4*n <= runtime.NumCPU() && 2*n <= runtime.GOMAXPROCS(0) {
		n *= 2
	}
	return n
}

func (t *Tracer) run() {
	for C.jprof_trace_running() {
		C.jprof_trace_sleep()
		beforeReading()
		t.mu.Lock()
		if C.jprof_trace_running() {
			t.read(nil)
		}
		t.mu.Unlock()
	}
	if why := t.failure(); why != "" {
		shim.Say("tracing has ended, and its results are inexact: %s", why)
	}
}

// read takes the deaths before the events, so every event of a dead object is among those. report, if any, runs
// when all that has happened so far has been consumed.
func (t *Tracer) read(report func()) {
	deaths := C.jprof_take_deaths()
	t.exposeFields()
	chunks := C.jprof_take_chunks(deaths.count > 0 || report != nil, report != nil)
	var batches, lent []trace.Batch
	for c := chunks; c != nil; c = c.next {
		events := unsafe.Slice((*trace.Event)(unsafe.Add(unsafe.Pointer(c), C.sizeof_struct_jprof_chunk)), c.end)
		batches = append(batches, trace.Batch{Thread: uint32(c.thread), Name: frames.Text(C.GoString(c.name)), Events: events[c.begin:], Last: bool(c.last)})
		if c.lent {
			lent = append(lent, batches[len(batches)-1])
		}
	}
	t.pipeline.Consume(batches)
	// One shard's events can change how another judges a death, so all shards finish those first.
	t.pipeline.Consume([]trace.Batch{{Events: unsafe.Slice((*trace.Event)(unsafe.Pointer(deaths.events)), deaths.count)}})
	if report != nil {
		t.pipeline.Clock = int64(C.jprof_shared.clock)
		report()
	}
	if lent != nil && !t.stopped {
		for _, b := range lent {
			for i := range b.Events {
				b.Events[i].Data = -b.Events[i].Data
			}
		}
		t.pipeline.Consume(lent)
	}
	C.jprof_release_chunks(chunks)
	C.jprof_release_deaths(deaths)
}

// exposeFields tells the program which fields reflection, handles, Unsafe or JNI have looked up.
func (t *Tracer) exposeFields() {
	for field := C.jprof_take_fields(); field != nil; {
		text := C.GoString((*C.char)(unsafe.Add(unsafe.Pointer(field), C.sizeof_struct_jprof_field)))
		class, name, _ := strings.Cut(strings.TrimPrefix(text, "L"), ";.")
		t.program.ExposeField(class, name)
		next := field.next
		C.free(unsafe.Pointer(field))
		field = next
	}
}

// Stop ends the tracing. The probes stay, and their events go nowhere. It reads for the last time at once, since
// objects are no longer followed when they move.
func (t *Tracer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	C.jprof_trace_end(C.JPROF_TRACE_STOPPED)
	t.stopped = true
	t.read(func() {})
}

// AddTo adds the findings so far to a profile.
func (t *Tracer) AddTo(p *profile.Profile) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		t.pipeline.AddTo(p)
	} else {
		t.read(func() { t.pipeline.AddTo(p) })
	}
	p.Comments = append(p.Comments, t.comments()...)
}

func (t *Tracer) failure() string {
	switch C.jprof_shared.state {
	case C.JPROF_TRACE_STALLED:
		return fmt.Sprintf("a thread waited %v for the modules, so later events are missing", timeout)
	case C.JPROF_TRACE_FULL:
		return "there was no memory for more threads or objects, so later events are missing"
	}
	return ""
}

func (t *Tracer) comments() []string {
	shared := &C.jprof_shared
	comments := []string{
		schema.TraceComment + ": " + strings.Join(t.names, "+"), fmt.Sprintf("%s: %d", schema.CollectionsComment, shared.collections),
		"note: sampled times include the probes of trace, mostly under java.lang.JprofProbe; jprof trace prints its findings",
	}
	if t.covered.Load() == 0 {
		comments = append(comments, "note: no class was traced; check include, which must name classes of the JDK's for those to count")
	}
	for _, problem := range []struct {
		happened bool
		what     string
	}{
		{t.failure() != "", t.failure()},
		{shared.overflowed != 0, "a stack overflowed, which may have cut a probe short"},
		{shared.too_deep != 0, "calls nested more than 524287 deep"},
		{shared.too_nested != 0, "arrays that nest more than 256 deep reached untraced code"},
		{shared.misses_fields != 0, "this JVM does not show which fields reflection reads, so every object in a field counts as used"},
		{shared.refused != 0, "the JVM refused to change the included classes that it had loaded before the agent began"},
	} {
		if problem.happened {
			comments = append(comments, schema.InexactComment+": "+problem.what)
		}
	}
	return comments
}
