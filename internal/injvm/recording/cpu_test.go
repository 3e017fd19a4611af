package recording

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/seeded"
	"jprof/internal/unwind/sample"
)

const interval = 10 * time.Millisecond

func newTicking() *Recording {
	c := cpuOnly
	c.Interval = interval
	return New(Source{Tick: 4 * time.Millisecond}, c)
}

func (r *Recording) startThread(name string, clock time.Duration) {
	r.Thread(0, schema.JavaThread, name)
	r.Clock(0, clock, sample.First)
}

func (r *Recording) tick(method string) {
	r.Sample(&sample.Record{Marker: method, Weight: int64(interval), Timer: sample.Tick})
}

// Whatever the samples are, and wherever periods end, the periods add up to what the clock has gained.
func TestTotalIsTheClocksGain(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		r, start := newTicking(), time.Duration(rapid.Int64Range(0, 1e12).Draw(rt, "start"))
		r.startThread("main", start)
		clock, total := start, 0.0
		for range rapid.IntRange(1, 30).Draw(rt, "readings") {
			for range rapid.IntRange(0, 40).Draw(rt, "samples") {
				r.tick(rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "method"))
			}
			clock += time.Duration(rapid.Int64Range(0, 1e9).Draw(rt, "gain"))
			r.Clock(0, clock, sample.Later)
			r.now = r.now.Add(time.Second)
			if rapid.IntRange(0, 5).Draw(rt, "cut") == 0 {
				total += parse(t, export.Encode(r.Cut(false))).On("main").CPU()
			}
			if got := total + stacksOf(t, r).On("main").CPU(); got != float64(clock-start) {
				rt.Fatalf("the profiles have %v ns of %v", got, clock-start)
			}
		}
	})
}

func TestSampledShortThreadsStandForTheOthers(t *testing.T) {
	r, random := newTicking(), rand.New(rand.NewPCG(1, 2))
	// Under one name, threads of 1, 6 and 30 ms each have a third of the time.
	for i := range 36_000 {
		length := time.Millisecond
		if i%36 == 0 {
			length *= 30
		} else if i%36 <= 5 {
			length *= 6
		}
		r.startThread(fmt.Sprint("task-", i%1000), 0)
		for at := time.Duration(random.Int64N(int64(interval))); at < length; at += interval {
			r.tick(length.String())
		}
		r.Clock(0, length, sample.Last)
	}
	stacks := stacksOf(t, r).On("task-")
	for _, method := range []string{"1ms", "6ms", "30ms"} {
		if got := stacks.With(method).CPU(); math.Abs(got/30e9-1) > 0.03 || stacks.CPU() != 90e9 {
			t.Errorf("threads of %s have %v of %v ns", method, got, stacks.CPU())
		}
	}
}

func TestTimeThatTicksMissIsMarkedAndReported(t *testing.T) {
	r := newTicking()
	r.startThread("job", 0)
	for range 5 {
		r.tick("startUp")
	}
	r.Clock(0, 450*time.Millisecond, sample.Later)
	stacks := stacksOf(t, r)
	if usage := r.TakeUsage(); stacks.With("startUp").CPU() != 50e6 || stacks.With(schema.NotSampled).CPU() != 400e6 || !usage[0].InStep {
		t.Errorf("got %v and %+v", stacks, usage)
	}
}

func TestTimeOfUnknownThreadsIsMarked(t *testing.T) {
	r := newTicking()
	r.startThread("main", 0)
	r.Clock(0, time.Second, sample.Later)
	r.ProgramCPU(3 * time.Second)
	if stacks := stacksOf(t, r); stacks.On(unknownThread).CPU() != 2e9 {
		t.Errorf("got %v", stacks)
	}
}

// failures counts the trials of 100 in which random samples and ticks are found to differ. Of the random samples, a share
// is in a method that ticks never meet. All others are spread over a number of methods, some far hotter than others.
func failures(methods int, hidden float64) (failed int) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		tree, c, differ := cct.New(1, 1<<30, 0), trial{}, false
		for i := range 450 {
			frame := cct.Frame(math.Pow(float64(methods), random.Float64()))
			if i%9 == 0 && random.Float64() < hidden {
				frame = 0
			}
			differ = c.compare(tree, tree.Child(tree.Child(cct.Root, frame/8), frame), i%9 == 0) || differ
		}
		if differ {
			failed++
		}
	}
	return failed
}

func TestTicksAreDoubtedOnlyWithCause(t *testing.T) {
	for _, methods := range []int{3, 30, 3000} {
		if alarms, found := failures(methods, 0), failures(methods, 0.3); alarms > 2 || found < 95 {
			t.Errorf("with %d methods, %d of 100 fair trials fail, and %d unfair ones", methods, alarms, found)
		}
	}
}
