package session

import (
	"runtime/debug"
	"runtime/metrics"
	"time"

	"jprof/internal/capture"
)

// thrift keeps the agent's memory near what it needs.
type thrift struct {
	last    time.Time
	percent int
}

// tend follows a reading of the rings.
func (t *thrift) tend() {
	// Go lets garbage grow as large as the live heap. Ours is mostly free of pointers, and so cheap to collect more often.
	const garbage, least = 6 << 20, 15
	if time.Since(t.last) < time.Second {
		return
	}
	t.last = time.Now()
	capture.Trim()
	if percent := int(min(max(100*garbage/(1+measure("/gc/heap/live:bytes")), least), 100)); percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
}

// memoryInUse is what Go holds, and the rings.
func memoryInUse() uint64 {
	return measure("/memory/classes/total:bytes") - measure("/memory/classes/heap/released:bytes") + uint64(capture.Resident())
}

func measure(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
