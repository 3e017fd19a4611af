package diff

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

// sampled draws a profile of a program whose methods take the given times, each varied by a few percent.
func sampled(t *testing.T, random *rand.Rand, times []float64, samples int) *model.Profile {
	ends, sum := make([]float64, len(times)), 0.0
	for i, time := range times {
		sum += time * (1 + 0.02*random.NormFloat64())
		ends[i] = sum
	}
	counts := make([]int, len(times))
	for range samples {
		i, _ := slices.BinarySearch(ends, sum*random.Float64())
		counts[i]++
	}
	var lines []string
	for i, count := range counts {
		lines = append(lines, fmt.Sprintf("main;part%d;m%d %d", i%7, i, count))
	}
	return reporttest.Collapsed(t, lines...)
}

func TestNoiseIsNotFlaggedAndGrowthIs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	times, total := make([]float64, 300), 0.0
	for i := range times {
		times[i] = 1 / float64(i+1)
		total += times[i]
	}
	// The two runs differ in length, or interval, up to a hundredfold.
	for _, samples := range [][2]int{{3000, 3000}, {2000, 200_000}, {100_000, 100_000}} {
		alarms := 0
		for pair := range 20 {
			grown := slices.Clone(times)
			grown[pair*pair/2] += total / 10
			before := sampled(t, random, times, samples[0])
			same, err1 := New(before, sampled(t, random, times, samples[1]), Options{By: model.ByMethod, Drift: Drift(before, before)})
			changed, err2 := New(before, sampled(t, random, grown, samples[1]), Options{By: model.ByMethod, Drift: Drift(before, before)})
			if err := errors.Join(err1, err2); err != nil {
				t.Fatal(err)
			}
			if same.Flagged > 0 {
				alarms++
			}
			if first := changed.Rows[0]; first.Name != fmt.Sprint("m", pair*pair/2) || first.Growth() == 0 {
				t.Errorf("%v samples: m%d grew, but the first row is %+v", samples, pair*pair/2, first)
			}
		}
		if alarms > 1 {
			t.Errorf("%v samples: %d of 20 unchanged pairs were flagged", samples, alarms)
		}
	}
}

func TestGateSeesGrowthInCallees(t *testing.T) {
	d, err := New(reporttest.Collapsed(t, "main;a;work 3000", "main;b;work 4000", "main;c;work 3000"),
		reporttest.Collapsed(t, "main;a;work 1500", "main;b;work 2500", "main;c;work 1500"), Options{By: model.ByMethod})
	if err != nil {
		t.Fatal(err)
	}
	if err := d.Gate(9); err == nil || !strings.Contains(err.Error(), "of b grew by 10.0 points") {
		t.Errorf("at 9: %v", err)
	}
	if err := d.Gate(11); err != nil {
		t.Errorf("at 11: %v", err)
	}
}

func TestSimilarityByHand(t *testing.T) {
	// Hot in A, from 6: a, b, and c under main. Hot in B, from 8: a, and c under b.
	a := reporttest.Collapsed(t, "main;a 60", "main;b 29", "main;c 6", "main;d 5")
	b := reporttest.Collapsed(t, "main;a 80", "main;b 6", "main;b;c 14")
	s, err := Similar(a, b, HotThreshold)
	if err != nil || math.Abs(s.Overlap-0.66) > 1e-9 || s.HotEdges != 3 || s.HotEdgeCoverage != 1.0/3 {
		t.Errorf("got %+v, %v", s, err)
	}
	if s, err = Similar(b, a, HotThreshold); err != nil || s.HotEdgeCoverage != 0.5 {
		t.Errorf("with B as the reference: %+v, %v", s, err)
	}
}

func TestLengthChangesNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		stacks, factor := reporttest.Stacks(t), rapid.Int64Range(1, 1000).Draw(t, "factor")
		short := reporttest.Model(t, reporttest.Profile(stacks...))
		for i := range stacks {
			stacks[i].Periods *= factor
		}
		long := reporttest.Model(t, reporttest.Profile(stacks...))
		if s, err := Similar(short, long, HotThreshold); err != nil || s.Overlap < 1-1e-9 || s.HotEdgeCoverage != 1 {
			t.Fatalf("got %+v, %v", s, err)
		}
		if d, err := New(short, long, Options{By: model.ByMethod}); err != nil || d.Flagged != 0 {
			t.Fatalf("got %+v, %v", d, err)
		}
	})
}

func TestOtherToolsLambdasMatchAcrossRuns(t *testing.T) {
	a := reporttest.Collapsed(t, "A$$Lambda.0x0012095b98.run;LambdaForm$MH/0x0801.invoke;B$$Lambda$7/1831932724.get 500")
	b := reporttest.Collapsed(t, "A$$Lambda.0x0034095b98.run;LambdaForm$MH/0x0c01.invoke;B$$Lambda$9/303563356.get 500")
	if d, err := New(a, b, Options{By: model.ByMethod}); err != nil || len(d.Rows) != 3 || d.Rows[0].Name != "A$$Lambda.run" {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestDriftGrowsWithJITAndGC(t *testing.T) {
	// Four points move from one method to another, among so many samples that sampling explains none.
	for _, c := range []struct {
		kind    string
		flagged int
	}{{schema.JavaThread, 2}, {schema.JITThread, 0}} {
		run := func(moved int64) *model.Profile {
			return reporttest.Model(t, reporttest.Profile(
				reporttest.Stack{Frames: []string{"a"}, Periods: 20_000 + moved, Thread: "main", Kind: schema.JavaThread},
				reporttest.Stack{Frames: []string{"b"}, Periods: 20_000 - moved, Thread: "main", Kind: schema.JavaThread},
				reporttest.Stack{Frames: []string{"c"}, Periods: 60_000, Thread: "other", Kind: c.kind},
			))
		}
		a, b := run(0), run(4000)
		if d, err := New(a, b, Options{By: model.ByMethod, Drift: Drift(a, b)}); err != nil || d.Flagged != c.flagged {
			t.Errorf("beside a %s thread: got %+v, %v", c.kind, d, err)
		}
	}
}
