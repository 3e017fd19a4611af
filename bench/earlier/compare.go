package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

var exact = []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"}

var flagsOf = map[string][]string{"exact": exact, "second-exact": exact, "recompiled": nil, "control": {"-XX:+UnlockDiagnosticVMOptions", "-XX:-WhiteBoxAPI"}}

// compareSelfTimes runs one JVM after another, and gives each one's mean distance from the exact JVMs before it. That
// of the second exact JVM is chance.
func compareSelfTimes(program, scratch string) error {
	fmt.Printf("\n| %s | Self time under another method | Largest error of one method | Time in old code | Methods compiled again |\n|---|---|---|---|---|\n", program)
	var references []map[string]float64
	for name := range strings.SplitSeq(*jvms, ",") {
		flags, ok := flagsOf[name]
		if !ok {
			return fmt.Errorf("there is no JVM %q", name)
		}
		p, err := profileOf(program, filepath.Join(cmp.Or(*keep, scratch), program+"-"+name+".pb.gz"), scratch, flags)
		if err != nil {
			return err
		}
		shares := selfShares(p)
		var sum, largest float64
		for _, reference := range references {
			s, l := distance(shares, reference)
			sum, largest = sum+s/float64(len(references)), largest+l/float64(len(references))
		}
		if references != nil {
			fmt.Printf("| %s | %.1f%% | %.1f points | %s | %s |\n", name, sum, largest, comment(p, `([\d.]+%) of the recording is in code`), recompiled(p))
		}
		if slices.Equal(flags, exact) {
			references = append(references, shares)
		}
	}
	return nil
}

func profileOf(program, file, scratch string, flags []string) (*profile.Profile, error) {
	if _, err := os.Stat(file); err == nil {
		return load.File(file)
	}
	j, err := startWarm(program, scratch, flags...)
	if err != nil {
		return nil, err
	}
	defer j.end()
	return j.attach(file)
}

func recompiled(p *profile.Profile) string {
	return comment(p, `recompiled: (\d+ )methods.* (up to \S+)`)
}

// comment joins the groups of a pattern's match among the comments.
func comment(p *profile.Profile, pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(strings.Join(p.Comments, "\n"))
	if match == nil {
		return "none"
	}
	return strings.Join(match[1:], "")
}

// selfShares covers the application's threads, in percent.
func selfShares(p *profile.Profile) map[string]float64 {
	stacks := jvmtest.StacksOf(p).Where(func(s jvmtest.Stack) bool { return s.Kind == schema.JavaThread })
	shares, total := map[string]float64{}, stacks.CPU()
	for _, s := range stacks {
		shares[s.Functions[len(s.Functions)-1]] += 100 * s.Values[schema.CPU] / total
	}
	return shares
}

// distance is the weight that must move to turn one set of shares into the other, and its largest part.
func distance(a, b map[string]float64) (sum, largest float64) {
	for name := range a {
		sum, largest = sum+max(a[name]-b[name], 0), max(largest, math.Abs(a[name]-b[name]))
	}
	for name := range b {
		largest = max(largest, math.Abs(a[name]-b[name]))
	}
	return sum, largest
}

func compareLatencies(scratch string) error {
	for name := range strings.SplitSeq(*jvms, ",") {
		if flags, ok := flagsOf[name]; ok && !slices.Equal(flags, exact) {
			if err := compareLatency(name, scratch); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareLatency sets the time of a recording against half as long before it and half as long after it.
func compareLatency(name, scratch string) error {
	j, err := startWarm("Netty", scratch, flagsOf[name]...)
	if err != nil {
		return err
	}
	defer j.end()
	var rates []float64 // requests a second
	j.takeLatencies()
	since := time.Now()
	take := func() []time.Duration {
		latencies := j.takeLatencies()
		rates, since = append(rates, float64(len(latencies))/time.Since(since).Seconds()), time.Now()
		return latencies
	}
	time.Sleep(*record / 2)
	before := take()
	p, err := j.attach(filepath.Join(scratch, "latency.pb.gz"))
	if err != nil {
		return err
	}
	during := take()
	time.Sleep(*record / 2)
	after := take()
	fmt.Printf("\n| Netty | Requests/s before | Requests/s while attached | Requests/s after |\n|---|---|---|---|\n")
	fmt.Printf("| %s | %.0f | %.0f, %+.1f%% | %.0f, %+.1f%% |\n", name, rates[0], rates[1], 100*(rates[1]/rates[0]-1), rates[2], 100*(rates[2]/rates[0]-1))
	fmt.Printf("\n| Netty, %s: %s | Requests | Median | p99 | p99.9 |\n|---|---|---|---|---|\n", name, recompiled(p))
	for i, latencies := range [][]time.Duration{before, after, slices.Concat(before, after), during} {
		slices.Sort(latencies)
		at := func(share float64) time.Duration {
			return latencies[int(share*float64(len(latencies)))].Round(time.Microsecond)
		}
		fmt.Printf("| %s | %d | %v | %v | %v |\n", [...]string{"before", "after", "both", "attached"}[i], len(latencies), at(0.5), at(0.99), at(0.999))
	}
	return nil
}
