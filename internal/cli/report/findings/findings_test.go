package findings

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/report/display"
	"jprof/internal/injvm/instrument/modules"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/unwind/frames"
)

// Four objects of 1 KiB: the second and the last are never used, and the first two die half way.
func recorded() *profile.Profile {
	program := trace.NewProgram()
	used := program.AddSite(&trace.Site{Function: &frames.Function{Name: "used"}, Class: "A"})
	idle := program.AddSite(&trace.Site{Function: &frames.Function{Name: "idle\x1b[2J"}, Class: "B"})
	p := trace.NewPipeline(program, []trace.Spec{modules.Lazy()}, 1, nil)
	p.Size, p.Clock = func(trace.Object) int64 { return 1024 }, 4096
	p.Consume([]trace.Batch{{Events: []trace.Event{
		trace.NewEvent(trace.Alloc, used, 2, 1024), trace.NewEvent(trace.Alloc, idle, 3, 2048), trace.NewEvent(trace.Use, 0, 2, 2048),
		trace.NewEvent(trace.Death, 0, 2, 2048), trace.NewEvent(trace.Death, 0, 3, 2048),
		trace.NewEvent(trace.Alloc, used, 2, 3072), trace.NewEvent(trace.Use, 0, 2, 3072), trace.NewEvent(trace.Alloc, idle, 3, 4096),
	}}})
	out := &profile.Profile{}
	p.AddTo(out)
	return out
}

func TestSimulator(t *testing.T) {
	r, err := New(recorded(), Options{Young: 1024})
	if err != nil {
		t.Fatal(err)
	}
	eager := Replay{Placed: 4096, Peak: 2048, Mean: 1024, Collections: 4, Heap: []int64{1024, 2048, 1024, 2048}}
	lazy := Replay{Placed: 2048, Peak: 1024, Mean: 512, Collections: 2, Heap: []int64{0, 1024, 1024, 1024}}
	if !reflect.DeepEqual([]Replay{r.Lazy.Eager, r.Lazy.Lazy}, []Replay{eager, lazy}) {
		t.Errorf("%+v", r.Lazy.Simulation)
	}
	if s := r.Lazy.Sites; s[0].Class != "B" || s[0].UnusedSpace != 2048 || s[1].Lag != 512 || s[1].Drag != 512 {
		t.Errorf("%+v, %+v", s[0], s[1])
	}
	var text strings.Builder
	screen := display.New(&text)
	r.Text(screen)
	_ = screen.Flush()
	if strings.Contains(text.String(), "\x1b") || !strings.Contains(text.String(), "2KiB of 4KiB (50.0%)") {
		t.Error(text.String())
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	if _, err := New(&profile.Profile{}, Options{}); err == nil || !strings.Contains(err.Error(), "--trace") {
		t.Error(err)
	}
	if _, err := New(recorded(), Options{Modules: []string{"deps"}}); err == nil || !strings.Contains(err.Error(), "it has lazy") {
		t.Error(err)
	}
}
