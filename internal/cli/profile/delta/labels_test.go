package delta

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/reporttest"
)

// requests takes periods by "THREAD|ENDPOINT|TRACE".
func requests(periods map[string]int64) *profile.Profile {
	var stacks []reporttest.Stack
	for name, n := range periods {
		stacks = append(stacks, reporttest.Stack{Frames: []string{"handle"}, Periods: n, Thread: name})
	}
	p := reporttest.Profile(stacks...)
	for _, s := range p.Sample {
		parts := strings.Split(s.Label[schema.ThreadLabel][0], "|")
		s.Label = map[string][]string{schema.ThreadLabel: parts[:1], "endpoint": parts[1:2], "trace": parts[2:]}
	}
	return p
}

func TestFoldedLabelsKeepTheOthersTotals(t *testing.T) {
	before := requests(map[string]int64{"a|/cart|1": 5, "a|/search|2": 7, "b|/cart|3": 4})
	now := requests(map[string]int64{"a|/cart|[other]": 6, "a|/search|[other]": 7, "[other threads]|/cart|[other]": 4, "a|/search|4": 2})
	p, err := Since(before, now)
	if err != nil {
		t.Fatal(err)
	}
	got := weights(p, func(s jvmtest.Stack) string { return s.Sample.Label["endpoint"][0] + " " + s.Sample.Label["trace"][0] })
	if want := map[string]float64{"/cart [other]": reporttest.Period, "/search 4": 2 * reporttest.Period}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
