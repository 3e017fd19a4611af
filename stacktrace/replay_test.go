package stacktrace_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/replay"
	"jprof/internal/testutil/seeded"
	"jprof/internal/unwind/memory"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

var savedSets = map[string]*replay.Saved{}

// saved has JVMs save samples to files. They have exited before any test reads one.
func saved(t testing.TB) map[string]*replay.Saved {
	t.Helper()
	if len(savedSets) > 0 {
		return savedSets
	}
	programs := map[string][]string{"mixed": append(slices.Clone(jvmtest.Mixed), "Calls", "120")}
	if jvmtest.Use(t).Version >= 21 {
		programs["virtual"] = []string{"Virtual", "150", "120"}
	}
	for name, args := range programs {
		p := jvmtest.Java{Hook: "save=samples", Options: "interval=250us", Args: args}.Start(t)
		data, err := await(filepath.Join(p.Dir, "samples"))
		_ = p.Cmd.Process.Kill()
		p.Wait()
		if err == nil {
			savedSets[name], err = replay.Read(bytes.NewReader(data))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return savedSets
}

// await reads a file once it exists. On a busy machine, a JVM takes longer to have enough samples.
func await(path string) ([]byte, error) {
	for end := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if data, err := os.ReadFile(path); err == nil || time.Now().After(end) {
			return data, err
		}
	}
}

func open(t interface{ Fatal(...any) }, s *replay.Saved, mem memory.Reader) *replay.Unwinder {
	unwinder, err := s.NewUnwinder(mem, nil)
	if err != nil {
		t.Fatal(err)
	}
	return unwinder
}

func full(t *replay.Unwinder, s *sample.Sample) []string {
	return t.Stack(t.Unwind(s, &stacktrace.History{}).Leaf, false)
}

func marked(stack []string) bool {
	return slices.ContainsFunc(stack, func(f string) bool { return strings.HasPrefix(f, "[") })
}

func TestSavedSamplesReplay(t *testing.T) {
	for name, s := range saved(t) {
		unwinder, previous, frames, reused, broken := open(t, s, s.Image), &stacktrace.History{}, 0, 0, 0
		for i := range s.Samples {
			result := unwinder.Unwind(&s.Samples[i], previous)
			if got := unwinder.Stack(result.Leaf, false); !slices.Equal(got, s.Stacks[i]) {
				t.Fatalf("%s, sample %d:\n%q\nwas\n%q", name, i, got, s.Stacks[i])
			}
			frames, reused = frames+result.Frames, reused+result.Reused
			if marked(s.Stacks[i]) {
				broken++
			}
		}
		if reused < frames/10 || broken > len(s.Samples)/50 {
			t.Errorf("%s: %d of %d frames reused, %d stacks broken", name, reused, frames, broken)
		}
	}
}

// damaged is a saved sample, in which words may be changed to others of any sample.
func damaged(t *rapid.T, all []sample.Sample) *sample.Sample {
	pick := func() sample.Sample { return all[rapid.IntRange(0, len(all)-1).Draw(t, "sample")] }
	s := pick()
	s.Stack = slices.Clone(s.Stack)
	for range max(0, rapid.IntRange(-6, 4).Draw(t, "changes")) {
		donor := pick()
		from := min(rapid.IntRange(1, 160).Draw(t, "depth")+len(s.Stack)/2, len(s.Stack), len(donor.Stack))
		s.Stack[len(s.Stack)-from] = donor.Stack[len(donor.Stack)-rapid.SampledFrom([]int{from, max(from-1, 1)}).Draw(t, "source")]
	}
	return &s
}

func TestIncrementalTraceEqualsFull(t *testing.T) {
	for name, s := range saved(t) {
		t.Run(name, func(t *testing.T) {
			unwinder := open(t, s, s.Image)
			seeded.Check(t, func(t *rapid.T) {
				var previous stacktrace.History
				for range 40 {
					switch rapid.IntRange(0, 30).Draw(t, "event") {
					case 0:
						unwinder.Tree.Compact()
					case 1, 2, 3:
						unwinder.NextRound()
					}
					next := damaged(t, s.Samples)
					got, want := unwinder.Unwind(next, &previous), unwinder.Unwind(next, &stacktrace.History{})
					got.Reused = 0
					if got != want {
						t.Fatalf("%+v %q\nis not\n%+v %q", got, unwinder.Stack(got.Leaf, false), want, unwinder.Stack(want.Leaf, false))
					}
				}
			})
		})
	}
}

// failing is memory in which one read in so many faults.
type failing struct {
	memory.Image
	every, reads int
}

func (f *failing) Read(addr uint64, p []byte) error {
	f.reads++
	if f.every != 0 && f.reads%f.every == 0 {
		return memory.ErrFault
	}
	return f.Image.Read(addr, p)
}

func TestReadFaultsNeverInventAMethod(t *testing.T) {
	for name, s := range saved(t) {
		for _, every := range []int{7, 53, 67, 112, 211, 1009} {
			// A pass has few reads, and some faults do no harm, so rare faults get more passes.
			noticed := 0
			for pass := range 1 + every/50 {
				mem := &failing{Image: s.Image}
				unwinder := open(t, s, mem)
				mem.every, mem.reads = every, 47*pass
				for i := range s.Samples {
					unwinder.NextRound()
					got := unwinder.Stack(unwinder.Unwind(&s.Samples[i], &stacktrace.History{}).Leaf, true)
					if marked(got) {
						noticed++
					} else if slices.ContainsFunc(got, func(f string) bool { return !slices.Contains(s.Stacks[i], f) }) {
						t.Fatalf("%s, sample %d, a fault in %d reads:\n%q\nwas\n%q", name, i, every, got, s.Stacks[i])
					}
				}
			}
			if noticed == 0 {
				t.Errorf("%s: a fault in %d reads left no mark", name, every)
			}
		}
	}
}

func FuzzUnwind(f *testing.F) {
	var unwinders []*replay.Unwinder
	var sets []*replay.Saved
	for _, name := range slices.Sorted(maps.Keys(saved(f))) {
		s := saved(f)[name]
		unwinders, sets = append(unwinders, open(f, s, s.Image)), append(sets, s)
	}
	f.Add(uint16(0), uint16(3), int64(8), uint8(15), int64(0))
	f.Add(uint16(77), uint16(40), int64(-1<<40), uint8(16), int64(3))
	f.Fuzz(func(t *testing.T, which, word uint16, change int64, register uint8, shift int64) {
		unwinder, set := unwinders[int(which)%len(sets)], sets[int(which)%len(sets)]
		s := set.Samples[int(which)/len(sets)%len(set.Samples)]
		var previous stacktrace.History
		unwinder.Unwind(&s, &previous)
		s.Stack = slices.Clone(s.Stack)
		s.Stack[int(word)%len(s.Stack)] += uint64(change)
		s.Context[int(register)%len(s.Context)] += uint64(shift)
		if got, want := unwinder.Stack(unwinder.Unwind(&s, &previous).Leaf, false), full(unwinder, &s); !slices.Equal(got, want) {
			t.Fatalf("%q\nis not\n%q", got, want)
		}
	})
}
