package hotspot

import (
	"testing"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/target/hsperfdata"
)

func byName(jvms ...hsperfdata.Data) map[string]counters.Reading {
	all := map[string]counters.Reading{}
	for _, r := range readings(jvms) {
		all[r.Name] = r
	}
	return all
}

func TestSums(t *testing.T) {
	jvm := hsperfdata.Data{Numbers: []hsperfdata.Number{
		{Name: "sun.gc.collector.0.time", Value: 3, Unit: hsperfdata.Ticks, Monotonic: true},
		{Name: "sun.gc.collector.1.time", Value: 4, Unit: hsperfdata.Ticks, Monotonic: true},
		{Name: "sun.gc.collector.1.lastEntryTime", Value: 99, Unit: hsperfdata.Ticks},
		{Name: "sun.os.hrt.frequency", Value: 1e6, Unit: hsperfdata.Hertz},
	}}
	got := byName(jvm, jvm)
	if r := got["gc-time"]; r.Value != 14_000 || r.Err != nil || r.Note != "the sum of 2 JVMs" {
		t.Errorf("got %+v", r)
	}
	if got["safepoints"].Err == nil || got["sun.gc.collector.0.time"].Instant || !got["sun.gc.collector.1.lastEntryTime"].Instant {
		t.Errorf("got %+v", got)
	}
	jvm.Strings = map[string]string{"sun.gc.collector.0.name": "Shenandoah partial"}
	if r := byName(jvm)["gc-time"]; r.Err == nil {
		t.Errorf("Shenandoah's concurrent work passes for pauses: %+v", r)
	}
}
