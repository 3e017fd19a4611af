package session

import (
	"runtime/debug"
	"runtime/metrics"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/events"
	"jprof/internal/injvm/shim"
)

// thrift keeps the agent's memory near what it needs.
type thrift struct {
	last, freed time.Time
	percent     int
}

// tend follows a reading of the rings.
func (t *thrift) tend() {
	// Go lets garbage grow as large as the live heap. Ours is mostly free of pointers, and so cheap to
	// collect more often. A heap that nears its budget gets less still.
	const usual, budget = 5 << 20, 36 << 20
	if time.Since(t.last) < time.Second {
		return
	}
	t.last = time.Now()
	live := measure("/gc/heap/live:bytes")
	garbage := max(min(usual, budget-min(live, budget)), live/20)
	if percent := int(min(100*garbage/(1+live), 100)); percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
	// A fold or a large profile leaves pages free, which Go would return only slowly.
	if measure("/memory/classes/heap/free:bytes") > garbage && time.Since(t.freed) > 2*time.Second {
		t.freed = t.last
		shim.Go(debug.FreeOSMemory)
	}
}

// begin turns the collector back on after ReleaseMemory.
func (t *thrift) begin() {
	t.percent = 100
	debug.SetGCPercent(t.percent)
}

// ReleaseMemory gives an idle agent's memory back, and turns off the collection that Go would otherwise run
// every two minutes, until a session starts.
func ReleaseMemory() {
	debug.SetGCPercent(-1)
	debug.FreeOSMemory()
}

// memoryInUse is what Go holds, the rings and the table of virtual threads.
func memoryInUse() uint64 {
	return measure("/memory/classes/total:bytes") - measure("/memory/classes/heap/released:bytes") + uint64(capture.Resident()+events.Resident())
}

func measure(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
