package e2e

import (
	"math"
	"strconv"
	"testing"

	"jprof/internal/jvmtest"
)

// privileges are the two timers' homes: as root the timer is perf, and without perf it is the sampler.
var privileges = map[string]jvmtest.Privilege{"own user": "", "perf forbidden": jvmtest.Contained}

// checkSplit compares the share of Shares.first with the truth that the program has measured.
func checkSplit(t *testing.T, p *jvmtest.Process, points float64) {
	t.Helper()
	stacks := p.Stacks()
	first, second := stacks.With("Shares.first"), stacks.With("Shares.second")
	got := 100 * first.CPU() / (first.CPU() + second.CPU())
	want := 100 * p.Truth("first") / (p.Truth("first") + p.Truth("second"))
	t.Logf("first has %.2f%%, and truly %.2f%%, in %.0f samples", got, want, first.Sum("samples")+second.Sum("samples"))
	if !(math.Abs(got-want) <= points) {
		t.Errorf("the share is off by more than %v points", points)
	}
}

func checkClose(t *testing.T, what string, got, want, percent float64) {
	t.Helper()
	t.Logf("%s: %.4g, and truly %.4g (%+.2f%%)", what, got, want, 100*(got-want)/want)
	if !(math.Abs(got-want) <= want*percent/100) {
		t.Errorf("%s is off by more than %v%%", what, percent)
	}
}

func shares(way string, seconds float64, more ...string) []string {
	return append([]string{"Shares", way, strconv.FormatFloat(seconds, 'f', -1, 64)}, more...)
}

func TestKnownSplit(t *testing.T) {
	for name, privilege := range map[string]jvmtest.Privilege{"own user": "", "ordinary user": jvmtest.Ordinary} {
		t.Run(name, func(t *testing.T) {
			p := jvmtest.Java{Options: "interval=1ms", Privilege: privilege, Args: shares("split", 4)}.Run(t)
			checkSplit(t, p, 2)
			checkClose(t, "CPU time", p.Stacks().With("Shares.alternate").CPU(), p.Truth("first")+p.Truth("second"), 3)
		})
	}
}

func TestMisleadingPrograms(t *testing.T) {
	for name, privilege := range privileges {
		for _, args := range [][]string{{"short"}, {"periodic", "4000"}, {"periodic", "1000"}, {"kernel"}, {"exceptions"}, {"intrinsics"}, {"clock"}, {"crowd"}} {
			t.Run(name+"/"+args[0], func(t *testing.T) {
				checkSplit(t, jvmtest.Java{Options: "interval=1ms", Privilege: privilege, Args: shares(args[0], 4, args[1:]...)}.Run(t), 2)
			})
		}
	}
}
