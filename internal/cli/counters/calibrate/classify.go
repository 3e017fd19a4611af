package calibrate

import (
	"math"
	"slices"
	"strings"
)

// Class is a kind of thing that events count.
type Class string

// Classes that the processor counts.
const (
	Instructions  Class = "instructions"
	Branches      Class = "branches"
	Conditional   Class = "conditional branches"
	Taken         Class = "taken branches"
	TakenIf       Class = "taken conditional branches"
	NotTaken      Class = "branches not taken"
	Jumps         Class = "unconditional branches"
	Mispredicted  Class = "mispredicted branches"
	Loads         Class = "loads"
	Stores        Class = "stores"
	Accesses      Class = "loads and stores"
	FloatingPoint Class = "floating-point operations"
	L1Misses      Class = "level 1 data misses"
	L2Hits        Class = "level 2 hits"
	L2Misses      Class = "level 2 misses"
	L3Hits        Class = "level 3 hits"
	L3Misses      Class = "level 3 misses"
	TLBMisses     Class = "data TLB misses"
)

// Classes that the operating system counts.
const (
	PageFaults  Class = "page faults"
	MinorFaults Class = "minor faults"
	MajorFaults Class = "major faults"
	Switches    Class = "context switches"
	Migrations  Class = "migrations"
	SystemCalls Class = "system calls"
)

// Time is the class of clocks and cycles, which grow with the time on a core whatever runs there.
const Time Class = "time on a core"

var (
	flowClasses      = []Class{Instructions, Branches, Conditional, Taken, TakenIf, NotTaken, Jumps}
	cacheClasses     = []Class{L1Misses, L2Hits, L2Misses, L3Hits, L3Misses}
	processorClasses = slices.Concat(flowClasses, cacheClasses, []Class{Mispredicted, Loads, Stores, Accesses, FloatingPoint, TLBMisses})
	classes          = append(slices.Clone(processorClasses), PageFaults, MinorFaults, MajorFaults, Switches, Migrations, SystemCalls)
)

// meant is what Linux's generic events should count. Vendors differ on the others.
var meant = map[string]Class{
	"task-clock": Time, "cpu-clock": Time, "cycles": Time, "ref-cycles": Time, "bus-cycles": Time,
	"page-faults": PageFaults, "minor-faults": MinorFaults, "major-faults": MajorFaults, "context-switches": Switches, "cpu-migrations": Migrations,
	"instructions": Instructions, "branches": Branches, "branch-misses": Mispredicted,
	"L1-dcache-loads": Loads, "L1-dcache-stores": Stores, "L1-dcache-load-misses": L1Misses,
	"LLC-loads": L2Misses, "LLC-load-misses": L3Misses, "cache-misses": L3Misses, "dTLB-load-misses": TLBMisses,
}

// tolerance is the largest deviation from a signature. Two signatures lie at least 0.5 apart, and
// a cache keeps part of a buffer that is too large for it.
const tolerance = 0.24

// fit is how well an event's rates match a class.
type fit struct {
	classes   []Class // several if the kernels that ran do not tell them apart
	deviation float64
	perSecond float64 // for Time
}

// classify gives the class whose signature is nearest, or none.
func classify(kernels []kernel, rates map[string]rate) fit {
	best := fit{deviation: tolerance}
	for _, class := range classes {
		switch d := deviation(class, kernels, rates); {
		case d < best.deviation:
			best = fit{classes: []Class{class}, deviation: d}
		case d == best.deviation && len(best.classes) > 0 && alike(class, best.classes[0], kernels):
			best.classes = append(best.classes, class)
		}
	}
	if best.classes == nil {
		if clock := fitTime(kernels, rates); clock.deviation < 2*tolerance {
			return clock
		}
		return fit{}
	}
	return best
}

// deviation is the largest error in any kernel: in counts for an iteration, or as a share where an
// iteration has more than one. A class that no kernel has cannot be recognised.
func deviation(class Class, kernels []kernel, rates map[string]rate) float64 {
	worst, shown := 0.0, false
	for _, k := range kernels {
		if want := k.counts[class]; !slices.Contains(k.unknown, class) {
			worst, shown = max(worst, math.Abs(rates[k.name].perIteration-want)/max(want, 1)), shown || want > 0
		}
	}
	if !shown {
		return math.Inf(1)
	}
	return worst
}

func alike(a, b Class, kernels []kernel) bool {
	return !slices.ContainsFunc(kernels, func(k kernel) bool { return k.counts[a] != k.counts[b] })
}

// fitTime compares counts with the thread's own clock, in the kernels that stay in user mode. Those
// take from under one to a hundred nanoseconds for an iteration, so no other event is proportional. The
// bound is wide because a core changes its frequency.
func fitTime(kernels []kernel, rates map[string]rate) fit {
	var speeds []float64
	for _, k := range kernels {
		if k.inUserMode() {
			speeds = append(speeds, rates[k.name].perNanosecond)
		}
	}
	if len(speeds) < 2 || slices.Min(speeds) <= 0 {
		return fit{deviation: math.Inf(1)}
	}
	usual := median(speeds)
	return fit{[]Class{Time}, max(slices.Max(speeds)/usual-1, 1-slices.Min(speeds)/usual), 1e9 * usual}
}

func (s *subject) judge(kernels []kernel) Event {
	e := Event{Name: s.name, Meant: meant[strings.TrimSuffix(s.name, ":u")]}
	if s.err != nil {
		e.Error = s.err.Error()
		return e
	}
	f := classify(kernels, s.rates)
	e.Classes, e.Deviation, e.PerSecond, e.Rates = f.classes, f.deviation, f.perSecond, map[string]float64{}
	moved := false
	for name, r := range s.rates {
		e.Rates[name], moved = r.perIteration, moved || r.perIteration >= noticeable
	}
	switch {
	case slices.Contains(e.Classes, e.Meant):
		e.Verdict = Confirmed
	case e.Meant == Time || !math.IsInf(deviation(e.Meant, kernels, s.rates), 1): // a kernel could have confirmed it
		e.Verdict = Differs
	case e.Classes != nil:
		e.Verdict = Classified
	case moved:
		e.Verdict = Unclassified
	default:
		e.Verdict = Silent
	}
	return e
}
