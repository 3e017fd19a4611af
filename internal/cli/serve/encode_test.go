package serve

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/reporttest"
)

// Alloy subtracts one scrape of allocs from the next, and knows a stack only by its locations' addresses.
func TestScraperThatMatchesStacksByAddress(t *testing.T) {
	previous := map[string]int64{}
	scrape := func(stacks ...reporttest.Stack) map[string]int64 {
		whole := reporttest.Profile(stacks...)
		whole.SampleType[1] = &profile.ValueType{Type: schema.AllocObjects, Unit: "count"}
		body, err := known[2].encode(nil, whole, func(string) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		p, err := profile.ParseData(body)
		if err != nil {
			t.Fatal(err)
		}
		totals, names := map[string]int64{}, map[string]string{}
		for _, s := range p.Sample {
			key := ""
			for _, l := range s.Location {
				key += fmt.Sprint(l.Address, " ")
			}
			leaf := s.Location[0].Line[0]
			totals[key], names[key] = totals[key]+s.Value[0]/reporttest.Period, fmt.Sprint(leaf.Function.Name, leaf.Line)
		}
		deltas := map[string]int64{}
		for key, total := range totals {
			deltas[names[key]] = total - previous[key]
		}
		previous = totals
		return deltas
	}
	stack := func(leaf string, objects int64) reporttest.Stack {
		return reporttest.Stack{Frames: []string{"main", leaf}, Periods: objects}
	}
	scrape(stack("a@A.java:1", 100), stack("b@B.java:1", 10))
	got := scrape(stack("a@A.java:2", 3), stack("b@B.java:1", 17), stack("a@A.java:1", 101))
	if want := map[string]int64{"a1": 1, "a2": 3, "b1": 7}; !maps.Equal(got, want) {
		t.Errorf("the scraper gets %v", got)
	}
}

// Alloy shares a scrape's params among its profile types, and adds "seconds" to them for CPU. The
// cumulative endpoints would then give differences, which it subtracts again.
func TestAlloyRecipeSharesNoParams(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/fleet.md")
	if err != nil {
		t.Fatal(err)
	}
	recipe := regexp.MustCompile(`(?s)pyroscope\.scrape .*?\n\n`).Find(docs)
	if !bytes.Contains(recipe, []byte(`"__param_labels"`)) || regexp.MustCompile(`\bparams\s*=`).Match(recipe) {
		t.Errorf("the recipe is\n%s", recipe)
	}
}
