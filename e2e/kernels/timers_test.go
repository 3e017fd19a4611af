package kernels

import (
	"math"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

func callsAreWhole(t *testing.T, stacks jvmtest.Stacks, truth func(string) float64) {
	samples := stacks.With("Timers.isDisturbed").Sum("samples")
	t.Logf("%v of %v calls failed or returned short, under %v samples", truth("disturbed"), truth("calls"), samples)
	if truth("disturbed") != 0 || samples < 20 {
		t.Fail()
	}
}

func sharesAreTrue(t *testing.T, stacks jvmtest.Stacks, truth func(string) float64) {
	first, second := stacks.With("Shares.first").CPU(), stacks.With("Shares.second").CPU()
	share := 100 * (first/(first+second) - truth("first")/(truth("first")+truth("second")))
	total := 100 * ((first+second)/(truth("first")+truth("second")) - 1)
	t.Logf("share %+.1f points, total %+.1f%%", share, total)
	if !(math.Abs(share) <= 5 && math.Abs(total) <= 6) {
		t.Error("the limits are 5 points and 6%")
	}
}

func TestTimers(t *testing.T) {
	const calls = "Timers /test/libtimers.so calls 3"
	runOnEachKernel(t, []run{
		{"", calls, callsAreWhole},
		{"interval=1ms,events=cpu+page-faults+wall", calls, callsAreWhole},
		{"interval=1ms,timer=sampler", calls, callsAreWhole},
		{"", "Shares kernel 8", sharesAreTrue},
		{"interval=1ms,timer=perf", "Shares kernel 4", sharesAreTrue},
		{"interval=1ms,timer=sampler", "Shares split 4", sharesAreTrue},
	})
}
