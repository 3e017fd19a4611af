package recording

import (
	"fmt"
	"testing"
	"time"

	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/unwind/sample"
)

func own(pairs ...string) sample.Labels {
	var text []byte
	for i := 0; i < len(pairs); i += 2 {
		text = sample.AppendLabel(text, pairs[i], pairs[i+1])
	}
	return sample.Labels(text)
}

func with(stacks jvmtest.Stacks, key, value string) jvmtest.Stacks {
	return stacks.Where(func(s jvmtest.Stack) bool { return s.Sample.HasLabel(key, value) })
}

func TestEndlessLabelsKeepTheTotals(t *testing.T) {
	const requests = 3 * maxProgramSets
	for name, more := range map[string]func(request string) (thread string, labels sample.Labels){
		"values":  func(request string) (string, sample.Labels) { return "main", own("trace", request, "span", request) },
		"keys":    func(request string) (string, sample.Labels) { return "main", own(request, "yes") },
		"threads": func(request string) (string, sample.Labels) { return request[:4], own("user", request[4:]) },
	} {
		t.Run(name, func(t *testing.T) {
			var now time.Duration
			r := New(Source{Clock: func() time.Duration { return now }}, options.Config{Events: []string{options.CPU, options.Wall}, WallInterval: 1, Memory: 16 << 20})
			r.Thread(1, schema.JavaThread, "waiter")
			r.Sample(&sample.Record{Slot: 1, Event: sample.WallFrom, Marker: schema.NotJava, Labels: own("endpoint", "/wait")})
			for i := range requests {
				thread, labels := more(fmt.Sprintf("%05x", i))
				r.Thread(0, schema.JavaThread, thread)
				for range 1 + 99*max(1-(i-100)*(i-100), 0) { // one early request is slow
					r.Sample(&sample.Record{Marker: schema.Lost, Weight: 1, Labels: own("endpoint", fmt.Sprint("/", i%4)) + labels})
				}
				if s := r.labels.programSets; len(s.all) > maxProgramSets+1 || s.bytes > maxProgramSetBytes+100 {
					t.Fatalf("%d sets take %d bytes", len(s.all), s.bytes)
				}
			}
			now = time.Second
			stacks := stacksOf(t, r)
			if first, second := with(stacks, "endpoint", "/0").CPU(), with(stacks, "endpoint", "/1").CPU(); stacks.CPU() != requests+99 || first != requests/4+99 || second != requests/4 {
				t.Errorf("the total is %v, and two endpoints have %v and %v", stacks.CPU(), first, second)
			}
			if waited := with(with(stacks, "endpoint", "/wait"), schema.StateLabel, schema.Running).Sum(schema.Wall); waited != 1e9 {
				t.Errorf("the wait has %v", waited)
			}
			if name == "values" && (with(stacks, "trace", "00064").CPU() != 100 || with(stacks, "trace", schema.OtherValues).CPU() < maxProgramSets) {
				t.Errorf("the slow request has %v", with(stacks, "trace", "00064").CPU())
			}
		})
	}
}

func TestAWaitKeepsItsLabelsFromPeriodToPeriod(t *testing.T) {
	var now time.Duration
	r := New(Source{Clock: func() time.Duration { return now }}, options.Config{Events: []string{options.Wall}, WallInterval: 1, Memory: 1 << 20})
	r.Sample(&sample.Record{Event: sample.Wall, Marker: schema.NotJava, Weight: 1, Labels: own("endpoint", "/gone")})
	r.Sample(&sample.Record{Event: sample.WallFrom, Marker: schema.NotJava, Labels: own("endpoint", "/wait")})
	r.Cut(false)
	now = time.Second
	if stacks := stacksOf(t, r); len(stacks) != 1 || with(stacks, "endpoint", "/wait").Sum(schema.Wall) != 1e9 {
		t.Errorf("%v", stacks)
	}
}
