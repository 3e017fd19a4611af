package hotspot

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/target/hsperfdata"
)

// sums give short names to the most used counters, whatever the collector. Each adds up the counters
// that match its patterns.
var sums = []struct {
	counters.Event
	patterns []string
}{
	{counters.Event{Name: "gc-count", Description: "pauses for collections"}, []string{"sun.gc.collector.*.invocations"}},
	{counters.Event{Name: "gc-time", Unit: "ns", Description: "time in those pauses"}, []string{"sun.gc.collector.*.time"}},
	{counters.Event{Name: "heap-used", Unit: "bytes", Instant: true, Description: "heap in use, as the collector last noted it"}, []string{"sun.gc.generation.0.space.*.used", "sun.gc.generation.1.space.*.used"}},
	{counters.Event{Name: "heap-committed", Unit: "bytes", Instant: true, Description: "size of the heap"}, []string{"sun.gc.generation.0.capacity", "sun.gc.generation.1.capacity"}},
	{counters.Event{Name: "safepoints", Description: "stops of all threads"}, []string{"sun.rt.safepoints"}},
	{counters.Event{Name: "safepoint-time", Unit: "ns", Description: "time in those stops"}, []string{"sun.rt.safepointTime"}},
	{counters.Event{Name: "safepoint-sync-time", Unit: "ns", Description: "time until all threads had stopped"}, []string{"sun.rt.safepointSyncTime"}},
	{counters.Event{Name: "compilations", Description: "methods compiled"}, []string{"sun.ci.totalCompiles"}},
	{counters.Event{Name: "compile-time", Unit: "ns", Description: "time in the compilers"}, []string{"java.ci.totalTime"}},
	{counters.Event{Name: "classes-loaded", Description: "classes loaded"}, []string{"java.cls.loadedClasses", "java.cls.sharedLoadedClasses"}},
	{counters.Event{Name: "classes-unloaded", Description: "classes unloaded"}, []string{"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"}},
	{counters.Event{Name: "threads", Instant: true, Description: "live platform threads"}, []string{"java.threads.live"}},
	{counters.Event{Name: "threads-started", Description: "platform threads started"}, []string{"java.threads.started"}},
}

func usual() (events []counters.Event) {
	for _, s := range sums {
		events = append(events, s.Event)
	}
	for _, pattern := range []string{"java.*", "sun.*"} {
		events = append(events, counters.Event{Name: pattern, Description: "HotSpot's own counters; --jvm lists those of a JVM"})
	}
	return events
}

// readings adds up the counters of some JVMs.
func readings(jvms []hsperfdata.Data) (all []counters.Reading) {
	byName := map[string]counters.Reading{}
	for _, d := range jvms {
		for _, r := range own(d) {
			r.Value += byName[r.Name].Value
			byName[r.Name] = r
		}
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, s := range sums {
		r, found := counters.Reading{Event: s.Event}, false
		for _, name := range names {
			if counters.MatchAny(s.patterns, name) {
				r.Value, found = r.Value+byName[name].Value, true
			}
		}
		if !found {
			r.Err = fmt.Errorf("missing: this JVM has no counter %s", strings.Join(s.patterns, " or "))
		}
		if strings.HasPrefix(s.Name, "gc-") && slices.ContainsFunc(jvms, isShenandoah) {
			r.Err = errors.New("missing: Shenandoah's counters mix pauses with concurrent work; count jvm:::safepoints and jvm:::safepoint-time")
		}
		all = append(all, r)
	}
	for _, name := range names {
		all = append(all, byName[name])
	}
	for i := range all {
		if len(jvms) > 1 {
			all[i].Note = fmt.Sprintf("the sum of %d JVMs", len(jvms))
		}
	}
	return all
}

func isShenandoah(d hsperfdata.Data) bool {
	return strings.HasPrefix(d.Strings["sun.gc.collector.0.name"], "Shenandoah")
}

// own gives one JVM's counters, with times in nanoseconds.
func own(d hsperfdata.Data) (all []counters.Reading) {
	tick := 1.0
	for _, n := range d.Numbers {
		if n.Name == "sun.os.hrt.frequency" && n.Value > 0 {
			tick = 1e9 / float64(n.Value)
		}
	}
	for _, n := range d.Numbers {
		r := counters.Reading{Event: counters.Event{Name: n.Name, Instant: !n.Monotonic, Description: "a counter of HotSpot's"}, Value: float64(n.Value)}
		switch n.Unit {
		case hsperfdata.Bytes:
			r.Unit = "bytes"
		case hsperfdata.Hertz:
			r.Unit = "Hz"
		case hsperfdata.Ticks:
			r.Unit, r.Value = "ns", r.Value*tick
		}
		all = append(all, r)
	}
	return all
}
