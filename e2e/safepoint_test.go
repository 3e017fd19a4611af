package e2e

import (
	"regexp"
	"strings"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

var debugger = []string{"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"}

func TestPartialSafepointsAreNotGlobal(t *testing.T) {
	jdk := jvmtest.Use(t)
	jdk.Since(t, 17)
	programs := map[string][]string{"platform": {"Shares", "crowd", "0.7"}}
	if jdk.Version >= 21 {
		programs["virtual"] = []string{"Virtual", "10", "0.7"}
	}
	for name, program := range programs {
		for _, stacks := range []string{"copy", "jvmti", "global"} {
			if name == "virtual" && stacks != "copy" {
				continue
			}
			run(t, name+"/"+stacks, func(t *testing.T) {
				p := jvmtest.Java{Options: "engine=safepoint,interval=1ms,stacks=" + stacks, Args: append([]string{"-Xlog:safepoint"}, program...)}.Run(t)
				// These are the VM's own.
				ours := regexp.MustCompile(`(?m)^.*"(Cleanup|ICBufferFull|G1\w+|\w+Collect\w+)".*$`).ReplaceAllString(p.Stdout.String(), "")
				global, samples := strings.Count(ours, `Safepoint "`), p.Stacks().With("Work.spin").Sum("samples")
				if samples < 20 || (global == 0) != (stacks != "global") {
					t.Errorf("%d global safepoints for %v samples\n%.600s", global, samples, strings.TrimSpace(ours))
				}
			})
		}
	}
}

func TestSplitOverMoreThreadsThanAreStopped(t *testing.T) {
	for name, java := range map[string]jvmtest.Java{
		"alone": {}, "JDWP before": {Before: debugger}, "JDWP after": {Args: debugger}, "unknown layout": {Hook: "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			if java.Hook != "" { // on each JDK, the debugger leads to the same fallback
				jvmtest.Once(t)
			}
			// The total lacks what each thread uses after its last sample, and ticks wait for a core here.
			java.Options = "engine=safepoint,threads=1,interval=1ms"
			checkSplit(t, java, "crowd", 3, 12)
		})
	}
}

func TestFallbackIsSaidOnceAndRecorded(t *testing.T) {
	for name, java := range map[string]jvmtest.Java{
		"debugger": {Before: debugger, Options: "engine=safepoint"}, "unknown layout": {Hook: "unknown"},
	} {
		run(t, name, func(t *testing.T) {
			process := shares(java, "split", "0.5").Run(t)
			p, stacks := process.Profile()
			if strings.Count(process.Stderr.String(), "through JVMTI, because") != 1 || !hasComment(p, "stacks: jvmti") || !hasComment(p, "note: taking stacks") {
				t.Errorf("the agent said %q, and recorded %q", &process.Stderr, p.Comments)
			}
			atLeast(t, 50, stacks.On("main").With("Shares.alternate"), "are the program's", has("Shares.main", "Shares.spin"))
		})
	}
}
