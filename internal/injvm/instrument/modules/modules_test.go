package modules

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/options"
	"jprof/internal/testutil/seeded"
	"jprof/internal/unwind/frames"
)

// sites are a page apart, so that they fall to different shards.
const sites, apart = 4, 256

func consume(specs []trace.Spec, shards int, batches ...trace.Batch) string {
	program := trace.NewProgram()
	for i := range sites * apart {
		program.AddMethod(program.AddSite(&trace.Site{Function: &frames.Function{Name: "f"}, Line: i + 1, Class: "C", Ref: classfile.Ref{Descriptor: "I"}}))
	}
	p := trace.NewPipeline(program, specs, shards, func(run func()) { go run() })
	p.Size = func(o trace.Object) int64 { return 16 + int64(o/apart)*8 }
	for _, b := range batches {
		p.Consume([]trace.Batch{b})
		for _, e := range b.Events {
			if e.Kind() == trace.Alloc {
				p.Clock = max(p.Clock, e.Data)
			}
		}
		if len(batches) > 1 {
			p.AddTo(&profile.Profile{}) // which must change nothing
		}
	}
	out := &profile.Profile{}
	p.AddTo(out)
	return out.String()
}

func TestShardsBatchesAndReportsChangeNothing(t *testing.T) {
	specs := All()
	seeded.Check(t, func(t *rapid.T) {
		var events []trace.Event
		var clock int64
		for range rapid.IntRange(20, 200).Draw(t, "events") {
			kind := trace.Kind(rapid.IntRange(0, int(trace.Leave)).Draw(t, "kind"))
			site := trace.SiteID(1 + apart*rapid.IntRange(0, sites-1).Draw(t, "site"))
			object, data := trace.Object(2+apart*rapid.IntRange(0, sites-1).Draw(t, "object")), int64(rapid.IntRange(1, 3).Draw(t, "data"))
			switch kind {
			case trace.Alloc:
				clock += 1000 * data
				data = clock
			case trace.Death:
				site, data = 0, clock
			case trace.Use, trace.Escape:
				data = clock
			}
			events = append(events, trace.NewEvent(kind, site, object, data))
		}
		cut := rapid.IntRange(0, len(events)).Draw(t, "cut")
		want := consume(specs, 1, trace.Batch{Events: events})
		if got := consume(specs, 4, trace.Batch{Events: events[:cut]}, trace.Batch{Events: events[cut:]}); got != want {
			t.Fatalf("four shards give\n%s\nand one\n%s", got, want)
		}
	})
}

func TestUseMayComeBeforeAnotherThreadsAlloc(t *testing.T) {
	made := trace.Batch{Thread: 1, Events: []trace.Event{trace.NewEvent(trace.Alloc, 1, 2, 16), trace.NewEvent(trace.Alloc, 1, 3, 32)}}
	used := trace.Batch{Thread: 2, Events: []trace.Event{trace.NewEvent(trace.Use, 0, 2, 32), trace.NewEvent(trace.Load, 2, 2, 0)}}
	specs := []trace.Spec{Lazy(), PointsTo()}
	if got, want := consume(specs, 1, used, made), consume(specs, 1, made, used); got != want || !strings.Contains(got, "lag:[16 bytes]") {
		t.Errorf("in one order\n%s\nand in the other\n%s", got, want)
	}
}

func TestOptionsNameEveryModule(t *testing.T) {
	if got := Named(options.TraceModules); len(got) != len(All()) || len(got) != len(options.TraceModules) {
		t.Errorf("options.TraceModules finds %d of %d", len(got), len(All()))
	}
}

func TestTheDocsModuleWorks(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/tracing-modules.md")
	_, source, _ := strings.Cut(string(page), "```go\n")
	source, _, _ = strings.Cut(source, "```")
	if err != nil || strings.Count(source, "\n") >= 50 {
		t.Fatalf("%v; %d lines", err, strings.Count(source, "\n"))
	}
	const driver = `package modules
		import ("testing"; "jprof/internal/injvm/instrument/trace")
		func TestDriver(t *testing.T) {
			store, load := trace.NewEvent(trace.Store, 1, 2, 0), trace.NewEvent(trace.Load, 2, 2, 0)
			t.Log(consume([]trace.Spec{DeadStores()}, 2, trace.Batch{Events: []trace.Event{store, store, store, load, store}}))
		}`
	folder, replace := t.TempDir(), map[string]string{}
	write := func(name, text string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for name, text := range map[string]string{"example.go": source, "driver_test.go": driver} {
		replace[name] = write(name, text)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	out, err := exec.Command("go", "test", "-vet=off", "-overlay", write("overlay.json", string(overlay)), "-v", "-run", "TestDriver").CombinedOutput()
	if want := fmt.Sprintf("%10d %10d: 1 1", 2, 0); err != nil || !strings.Contains(string(out), want) {
		t.Errorf("%v\n%s", err, out)
	}
}
