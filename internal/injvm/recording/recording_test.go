package recording

import (
	"fmt"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/injvm/export"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/unwind/sample"
)

var cpuOnly = options.Config{Events: []string{options.CPU}, Memory: 1 << 20}

func parse(t *testing.T, file []byte) jvmtest.Stacks {
	t.Helper()
	p, err := profile.ParseData(file)
	if err != nil {
		t.Fatal(err)
	}
	return jvmtest.StacksOf(p)
}

func stacksOf(t *testing.T, r *Recording) jvmtest.Stacks {
	t.Helper()
	return parse(t, export.Encode(r.Since(nil, Whole)))
}

func TestEndlessThreadNamesKeepTheTotal(t *testing.T) {
	r := New(Source{}, cpuOnly)
	const threads = 30_000
	for i := range threads {
		r.Thread(0, schema.JavaThread, fmt.Sprintf("task-%d-%c", i, 0x4e00+i/10))
		r.Sample(&sample.Record{Marker: schema.Lost, Weight: 1e6})
		r.Clock(0, 1e6, sample.Last)
	}
	stacks := stacksOf(t, r)
	if stacks.CPU() != threads*1e6 || len(stacks) > maxNames+maxPatterns+1 || len(stacks.On("task-N-")) == 0 || len(stacks.On(otherThread)) != 1 {
		t.Errorf("%v ns in %d stacks", stacks.CPU(), len(stacks))
	}
}

func TestHeldSamplesCountOnceInEachProfile(t *testing.T) {
	r := New(Source{}, cpuOnly)
	r.Thread(0, schema.JavaThread, "main")
	r.Sample(&sample.Record{Marker: schema.NotJava, Weight: 5})
	r.Sample(&sample.Record{Marker: schema.Lost, Weight: 7})
	for range 2 {
		if stacks := stacksOf(t, r); stacks.On("main").CPU() != 12 || stacks.With(schema.Lost).CPU() != 7 || stacks.Sum(schema.Samples) != 2 {
			t.Errorf("got %v", stacks)
		}
	}
}

func TestVirtualThreadGetsItsNameLater(t *testing.T) {
	r := New(Source{}, cpuOnly)
	for _, name := range []sample.Name{{}, {Bytes: []byte("request"), Known: true}, {}} {
		r.Sample(&sample.Record{Marker: schema.Lost, Weight: 1, Mounted: 9, Name: name})
	}
	r.Sample(&sample.Record{Marker: schema.Lost, Weight: 1, Mounted: 10})
	if stacks := stacksOf(t, r); stacks.On("request").CPU() != 3 || stacks.On(virtualThread).CPU() != 1 {
		t.Errorf("got %v", stacks)
	}
}
