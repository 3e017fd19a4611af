package delta

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

func weights(p *profile.Profile, key func(jvmtest.Stack) string) map[string]float64 {
	sums := map[string]float64{}
	for _, s := range jvmtest.StacksOf(p) {
		sums[key(s)] += s.Values["cpu"]
	}
	return sums
}

func since(t *rapid.T, before, now []reporttest.Stack) *profile.Profile {
	p, err := Since(reporttest.Profile(before...), reporttest.Profile(now...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSinceGivesWhatWasAdded(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		before, added := reporttest.Stacks(t), reporttest.Stacks(t)
		got := weights(since(t, before, slices.Concat(added, before)), jvmtest.Stack.String)
		if want := weights(reporttest.Profile(added...), jvmtest.Stack.String); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestMovedWeightKeepsTotals(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		before, added := reporttest.Stacks(t), reporttest.Stacks(t)
		moved := slices.Clone(before)
		for i, s := range moved {
			kept := rapid.IntRange(1, len(s.Frames)).Draw(t, "kept")
			moved[i].Frames = append(slices.Clone(s.Frames[:kept]), "[folded]")
		}
		p := since(t, before, slices.Concat(moved, added))
		root := func(s jvmtest.Stack) string { return s.Thread + s.Functions[0] }
		if got, want := weights(p, root), weights(reporttest.Profile(added...), root); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool { return slices.Min(s.Value) < 0 }) {
			t.Fatalf("a value is negative in %v", p)
		}
	})
}

func TestLevelsAndTimes(t *testing.T) {
	at := func(periods, seconds int64) *profile.Profile {
		p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: periods})
		p.SampleType[0].Type, p.TimeNanos, p.DurationNanos = "inuse_objects", 100, seconds
		return p
	}
	p, err := Since(at(3, 10), at(5, 15))
	if err != nil || !slices.Equal(p.Sample[0].Value, []int64{5, 2 * reporttest.Period}) || p.TimeNanos != 110 || p.DurationNanos != 5 {
		t.Errorf("got %v, %v", p, err)
	}
}

func TestTypesOfTheWholeRunAreLeftOut(t *testing.T) {
	stack := reporttest.Stack{Frames: []string{"a"}, Periods: 1}
	now := reporttest.Profile(stack, stack)
	now.SampleType, now.DefaultSampleType = append(now.SampleType, &profile.ValueType{Type: "calls", Unit: "count"}), "calls"
	for _, s := range now.Sample {
		s.Value = append(s.Value, 7)
	}
	p, err := Since(reporttest.Profile(stack), now)
	if err != nil || len(p.SampleType) != 2 || p.DefaultSampleType != "cpu" || jvmtest.StacksOf(p).CPU() != reporttest.Period {
		t.Errorf("got %v, %v", p, err)
	}
}
