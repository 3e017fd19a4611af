package session

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/events"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
)

// TuneRuntime prepares Go's scheduler and collector for this recording.
func (s *Session) TuneRuntime() {
	// Go has four processors. The reader and the sampler block in C and hold one each, so Go's monitor has
	// nothing urgent to do. But wall, the safepoint engine and exact tracing have more such goroutines.
	period := 250 * time.Millisecond
	if s.config.Has(options.Wall) || s.config.Engine == options.Safepoint || s.vm.unknown != nil {
		period = 10 * time.Millisecond
	}
	if s.config.Modules != nil { // the JVM waits for a goroutine whenever it loads a class
		period = 2 * time.Millisecond
	}
	shim.SetSysmonPeriod(period)
	startGCTuner(s.config.Modules != nil)
}

// gcTuner drives Go's collector by a memory limit alone, which it sets again after each collection.
// With GOGC off, Go forces no collection every two minutes, so an idle agent never collects. And Go
// returns to the kernel whatever is past the limit, such as the pages that a fold or a large profile leaves free.
var gcTuner struct {
	once      sync.Once
	largeHeap atomic.Bool
}

// startGCTuner prepares the collector for a recording. largeHeap is for exact tracing, which allocates
// fast and keeps much.
func startGCTuner(largeHeap bool) {
	gcTuner.largeHeap.Store(largeHeap)
	gcTuner.once.Do(func() {
		debug.SetGCPercent(-1)
		afterCollection(struct{}{})
	})
}

func afterCollection(struct{}) {
	runtime.AddCleanup(new(*byte), afterCollection, struct{}{}) // the next collection frees this object
	m := measure("/gc/heap/live:bytes", "/memory/classes/total:bytes", "/memory/classes/heap/released:bytes",
		"/memory/classes/heap/free:bytes", "/memory/classes/heap/objects:bytes")
	live, overhead := m[0], m[1]-m[2]-m[3]-m[4]
	debug.SetMemoryLimit(int64(overhead + live + allowedGarbage(live, gcTuner.largeHeap.Load())))
}

// allowedGarbage is how far the heap may grow past what is live. Go's default is as much again, but this
// heap has few pointers, and so is cheap to collect. One that nears its budget gets less.
func allowedGarbage(live uint64, largeHeap bool) uint64 {
	// Go keeps 3% of the limit clear, or a mebibyte if that is more, and begins a collection well before the rest is used.
	const usual, least, budget, smallestHeap = 8 << 20, 3 << 20, 38 << 20, 12 << 20
	if largeHeap {
		return max(usual, live)
	}
	return max(min(usual, budget-min(live, budget)), least, live/10, smallestHeap-min(live, smallestHeap))
}

// ReleaseMemory returns all free memory to the kernel, for when no recording runs.
func ReleaseMemory() {
	startGCTuner(false)
	debug.FreeOSMemory()
}

// memoryInUse is what Go holds, the rings and the table of virtual threads.
func memoryInUse() uint64 {
	m := measure("/memory/classes/total:bytes", "/memory/classes/heap/released:bytes")
	return m[0] - m[1] + uint64(capture.Resident()+events.Resident())
}

func measure(names ...string) []uint64 {
	samples := make([]metrics.Sample, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	values := make([]uint64, len(names))
	for i, sample := range samples {
		values[i] = sample.Value.Uint64()
	}
	return values
}
