// Package e2e tests the agent on real JVMs, against programs that measure their own truth.
package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

// privileges differ in whether perf may add to the ticks and the sampler.
var privileges = map[string]jvmtest.Privilege{"own user": "", "perf forbidden": jvmtest.Contained}

// run runs a subtest beside others, which also gives the profiler a busy machine to work on.
func run(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func forPrivileges(t *testing.T, test func(*testing.T, jvmtest.Privilege)) {
	t.Helper()
	for name, privilege := range privileges {
		run(t, name, func(t *testing.T) { test(t, privilege) })
	}
}

// atLeast checks that the stacks that match have a percentage of the CPU time, which must not be nothing.
func atLeast(t *testing.T, percent float64, of jvmtest.Stacks, what string, match func(jvmtest.Stack) bool) {
	t.Helper()
	got := 100 * of.Where(match).CPU() / of.CPU()
	t.Logf("%.3f%% of %.0f samples %s, and %v%% must", got, of.Sum("samples"), what, percent)
	if !(got >= percent) {
		others := of.Where(func(s jvmtest.Stack) bool { return !match(s) })
		slices.SortFunc(others, func(a, b jvmtest.Stack) int { return int(b.Values["cpu"] - a.Values["cpu"]) })
		t.Fail()
		for _, s := range others[:min(5, len(others))] {
			t.Logf("%.1f ms on %.1500s", s.Values["cpu"]/1e6, s)
		}
	}
}

func has(functions ...string) func(jvmtest.Stack) bool {
	return func(s jvmtest.Stack) bool { return s.Has(functions...) }
}

func whole(s jvmtest.Stack) bool { return !s.Broken() }

func checkClose(t *testing.T, what string, got, want, percent float64) {
	t.Helper()
	t.Logf("%s: %.4g, and truly %.4g (%+.2f%%, and the limit is %v%%)", what, got, want, 100*(got-want)/want, percent)
	if !(math.Abs(got-want) <= want*percent/100) {
		t.Fail()
	}
}

func hasComment(p *profile.Profile, prefix string) bool {
	return slices.ContainsFunc(p.Comments, func(c string) bool { return strings.HasPrefix(c, prefix) })
}

func usedTimer(p *profile.Profile, timer string) bool {
	return slices.ContainsFunc(p.Comments, func(c string) bool { return strings.HasPrefix(c, "timer: ") && strings.Contains(c, timer) })
}

// collectors gives the flags of each collector and object layout that the JDK has.
func collectors(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{"G1": {"-XX:+UseG1GC"}, "Parallel": {"-XX:+UseParallelGC", "-XX:-UseCompressedOops"}, "Serial": {"-XX:+UseSerialGC"}}
	for name, flags := range map[string][]string{
		"ZGC": {"-XX:+UseZGC"}, "generational ZGC": {"-XX:+UseZGC", "-XX:+ZGenerational"},
		"Shenandoah": {"-XX:+UseShenandoahGC"}, "compact headers": {"-XX:+UseCompactObjectHeaders"},
	} {
		flags = append([]string{"-XX:+UnlockExperimentalVMOptions"}, flags...)
		if p := (jvmtest.Java{NoAgent: true, Args: append(flags, "-version")}).Start(t); p.Wait() == 0 && !strings.Contains(p.Stderr.String(), "Ignoring") {
			all[name] = flags
		}
	}
	return all
}
