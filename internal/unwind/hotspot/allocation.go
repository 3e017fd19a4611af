package hotspot

import "math"

// SamplesAllocationsExactly reports whether the VM's allocation sampler counts bytes right. Before
// JDK 25 it samples too early after each collection, and miscounts outside its buffers (JDK-8356372).
func (vm *VM) SamplesAllocationsExactly() bool { return vm.Version >= 25 }

// AllocationChance is the chance that the VM samples an object of this size, gap after the end of the
// last sampled one, of size previous. All are in units of the sampling interval.
func (vm *VM) AllocationChance(size, gap, previous float64) float64 {
	if vm.Version >= 17 || gap >= previous {
		return -math.Expm1(-size) // the distance between samples is exponential
	}
	// JDK 11 takes what a sampled object overshoots off the next distance, unless that is the shorter.
	// Those short distances come on top of the exponential ones.
	short := func(x float64) float64 {
		x = min(x, previous)
		return (math.Exp(-x) - math.Exp(-previous)*(1+previous-x)) / -math.Expm1(-previous)
	}
	beyond := func(x float64) float64 { return (1-short(0))*math.Exp(-x) + short(x) }
	return 1 - beyond(gap+size)/beyond(gap)
}
