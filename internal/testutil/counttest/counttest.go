// Package counttest counts on the test's own process, for the tests of components, and finds out
// without their help what this machine can count.
package counttest

import (
	"os"
	"strings"
	"testing"

	"jprof/internal/cli/counters"
)

// During counts a component's events while work runs. It gives them by their names without the prefix.
func During(t *testing.T, c counters.Component, events string, work func(*counters.Session)) map[string]counters.Count {
	t.Helper()
	s, err := counters.Components{c}.Open([]string{events}, &counters.Target{PID: os.Getpid()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.Start(os.Getpid())
	work(s)
	s.Read(true)
	counts := map[string]counters.Count{}
	for _, count := range s.Total().Counts {
		counts[strings.TrimPrefix(count.Name, c.Name()+counters.Separator)] = count
	}
	return counts
}

// Fails checks that a count has a reason with some text in it.
func Fails(t *testing.T, count counters.Count, reason string) {
	t.Helper()
	if count.Err == nil || !strings.Contains(count.Err.Error(), reason) {
		t.Errorf("got %+v, want the reason %q", count, reason)
	}
}

// Value fails the test if the count has none. Skip first, with a Need function, where the machine lacks it.
func Value(t *testing.T, count counters.Count) float64 {
	t.Helper()
	if count.Name == "" {
		t.Fatal("there is no such count")
	} else if count.Err != nil {
		t.Fatalf("%s: %v", count.Name, count.Err)
	}
	return count.Value
}
