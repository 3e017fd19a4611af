package calibrate

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/shared/perfevent"
	"jprof/internal/testutil/counttest"
	"jprof/internal/testutil/seeded"
)

func allKernels() []kernel {
	return slices.Concat(processorKernels(), memoryKernels(perfevent.Host(), 0), systemKernels(nil))
}

func TestRealRunsNameTheEvents(t *testing.T) {
	report, err := Events(perfevent.Host(), append(slices.Sorted(maps.Keys(meant)), "alignment-faults"))
	if err != nil {
		t.Fatal(err)
	}
	skipped := map[string]string{}
	for _, k := range report.Kernels {
		skipped[k.Name] = k.Skipped
	}
	for _, e := range report.Events {
		t.Run(e.Name, func(t *testing.T) {
			counttest.NeedPerf(t, e.Name)
			want := Confirmed
			switch needs := map[Class]string{MajorFaults: "major-fault", Migrations: "migration"}[e.Meant]; {
			case e.Error != "":
				t.Fatal(e.Error)
			case e.Meant == "" || skipped[needs] != "":
				want = Silent
			// Vendors map the other generic events to what they have, and a shared core disturbs them.
			case !slices.Contains([]string{"instructions", "branches"}, e.Name) && isHardware(e.Name):
				t.Skipf("on this processor it is %s: %v", e.Verdict, e.Classes)
			}
			if e.Verdict != want {
				t.Errorf("got %+v, want %s", e, want)
			}
		})
	}
}

func isHardware(name string) bool {
	e, _ := perfevent.Resolve(name)
	return e.Hardware()
}

// Each class is told from every other, whatever the event counts where its signature says nothing.
func TestNoisySignatures(t *testing.T) {
	kernels := allKernels()
	seeded.Check(t, func(t *rapid.T) {
		for _, class := range classes {
			rates, shown := map[string]rate{}, false
			for _, k := range kernels {
				count := max(0, k.counts[class]+rapid.Float64Range(-0.08, 0.08).Draw(t, "noise"))
				if slices.Contains(k.unknown, class) {
					count = rapid.Float64Range(0, 5000).Draw(t, "anything")
				}
				rates[k.name], shown = rate{perIteration: count}, shown || k.counts[class] > 0
			}
			if got := classify(kernels, rates).classes; shown && !slices.Equal(got, []Class{class}) {
				t.Fatalf("%s is taken for %v", class, got)
			}
		}
	})
}

func TestVerdicts(t *testing.T) {
	kernels := allKernels()
	noDisk := slices.DeleteFunc(allKernels(), func(k kernel) bool { return k.name == "major-fault" })
	for _, c := range []struct {
		name    string
		kernels []kernel
		rates   map[string]rate
		verdict Verdict
		classes []Class
	}{
		{"page-faults", kernels, map[string]rate{"minor-fault": {1, 0}}, Differs, []Class{MinorFaults}},
		{"page-faults", noDisk, map[string]rate{"minor-fault": {1, 0}}, Confirmed, []Class{PageFaults, MinorFaults}},
		{"page-faults", kernels, nil, Differs, nil},
		{"major-faults", noDisk, nil, Silent, nil},
		{"cycles", kernels, nil, Differs, nil},
		{"r1", kernels, map[string]rate{"migration": {1, 0}}, Classified, []Class{Migrations}},
		{"r1", kernels, map[string]rate{"migration": {2, 0}}, Unclassified, nil},
	} {
		if got := (&subject{name: c.name, rates: c.rates}).judge(c.kernels); got.Verdict != c.verdict || !slices.Equal(got.Classes, c.classes) {
			t.Errorf("%s with %v: got %+v", c.name, c.rates, got)
		}
	}
}

func TestSlopeIgnoresDisturbedRuns(t *testing.T) {
	var points []point
	for i := range sizes * repeats {
		n := float64(1 + i%sizes)
		points = append(points, point{iterations: n, count: 1000 + 3*n})
	}
	points[3].count, points[6].count = 1e6, 1e5
	if got := slope(points); got != 3 {
		t.Errorf("got %v", got)
	}
}
