package counters

import (
	"slices"
	"strings"
	"sync"

	"jprof/internal/shared/perfevent"
)

// Seconds is the name, in a formula, of the time that a count covers.
const Seconds = "seconds"

// derivation is an event that is computed from others.
type derivation struct{ name, formula, unit, description string }

var ratios = []derivation{
	{"cpus-used", "task-clock / 1e9 / seconds", "", "cores kept busy"},
	{"ipc", "instructions / cycles", "", "instructions per cycle"},
	{"cpi", "cycles / instructions", "", "cycles per instruction"},
	{"frequency", "cycles / task-clock", "GHz", "cycles per nanosecond on a core"},
	{"branch-miss-rate", "100 * branch-misses / branches", "%", "share of branches that are mispredicted"},
	{"cache-miss-rate", "100 * cache-misses / cache-references", "%", "share of cache accesses that miss"},
	{"L1-dcache-miss-rate", "100 * L1-dcache-load-misses / L1-dcache-loads", "%", "share of loads that miss the level 1 cache"},
	{"dTLB-miss-rate", "100 * dTLB-load-misses / dTLB-loads", "%", "share of the data TLB's loads that miss"},
}

// presets are PAPI's names. One that this processor lacks has no formula, and the perf component says so.
var presets = sync.OnceValue(func() (all []derivation) {
	for _, p := range perfevent.Host().Presets() {
		all = append(all, derivation{p.Name, p.Formula, "", p.Description})
	}
	return all
})

func findDerivation(name string) (derivation, bool) {
	for _, d := range slices.Concat(presets(), ratios) {
		if d.formula != "" && strings.EqualFold(d.name, name) {
			return d, true
		}
	}
	return derivation{}, false
}
