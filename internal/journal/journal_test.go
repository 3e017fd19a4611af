package journal

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/reporttest"
	"jprof/internal/seeded"
)

// weights spells out all that a profile says, whatever its order and its ids.
func weights(p *profile.Profile) map[string]int64 {
	all := map[string]int64{
		fmt.Sprint(p.SampleType[0].Type, p.SampleType[1].Unit, p.PeriodType.Type, p.Period, p.DefaultSampleType, p.Comments, p.TimeNanos, p.DurationNanos): 1,
	}
	for _, s := range p.Sample {
		key := fmt.Sprint(s.Label, s.NumLabel, s.NumUnit)
		for _, l := range s.Location {
			if key += "|"; l.Mapping != nil {
				key += fmt.Sprint(l.Mapping.File, l.Mapping.HasFunctions)
			}
			for _, line := range l.Line {
				key += fmt.Sprint(line.Function.Name, line.Function.Filename, line.Line)
			}
		}
		all[key] += s.Value[0] + s.Value[1]
	}
	return all
}

func build(stacks []reporttest.Stack) *profile.Profile {
	p := reporttest.Profile(stacks...)
	for _, s := range p.Sample {
		s.NumLabel, s.NumUnit = map[string][]int64{"bytes": {s.Value[0]}}, map[string][]string{"bytes": {"bytes"}}
	}
	return p
}

func TestFileEqualsTheWholeProfile(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var j Journal
		var all []reporttest.Stack
		for step := range rapid.Int64Range(1, 5).Draw(t, "steps") {
			added, pending := reporttest.Stacks(t)[1:], reporttest.Stacks(t)
			pending[0].Frames = []string{"[lost]", "p.E.e@E.java:3 > p.D.é@D.java:9"}
			all = append(all, added...)
			present, want := build(pending), build(slices.Concat(all, pending))
			for _, p := range []*profile.Profile{present, want} {
				p.TimeNanos, p.DurationNanos, p.Comments = 1<<60, step, []string{"a", fmt.Sprint(step)}
			}
			got, err := profile.ParseData(j.Append(build(added), present))
			if err != nil {
				t.Fatal(err)
			}
			if !maps.Equal(weights(got), weights(want)) || int(got.Location[len(got.Location)-1].ID) != len(got.Location) || len(got.Function) > 8 {
				t.Fatalf("got %v\nwant %v", got, want)
			}
		}
	})
}

func TestRepeatsBloatIt(t *testing.T) {
	var j Journal
	var stacks []reporttest.Stack
	for i := range 2000 {
		stacks = append(stacks, reporttest.Stack{Frames: []string{"main", fmt.Sprint("m", i)}, Periods: int64(i)})
	}
	p, appends := reporttest.Profile(stacks...), 0
	for ; !j.Bloated() && appends < 1000; appends++ {
		j.Append(p, reporttest.Profile())
	}
	if appends < 10 || appends == 1000 {
		t.Errorf("it took %d appends", appends)
	}
}
