package part

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/profile/load"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

var unchanged = kind.Options{}

// weights gives the value of each sample type, stack and set of labels.
func weights(to map[string]int64, p *profile.Profile) map[string]int64 {
	for _, s := range p.Sample {
		key := fmt.Sprint(s.Label, s.NumLabel)
		for _, l := range s.Location {
			key += ";"
			if l.Mapping != nil {
				key += l.Mapping.File
			}
			for _, line := range l.Line {
				key += fmt.Sprint(" ", line.Function.Name, line.Function.Filename, line.Line)
			}
		}
		for i, v := range s.Value {
			if v != 0 {
				to[p.SampleType[i].Type+key] += v
			}
		}
	}
	return to
}

// parts cuts with other limits each time, and reads each part back with pprof's parser.
func parts(t reporttest.Failer, p *profile.Profile, limits func() Limits) (all []*profile.Profile) {
	for part := next(p, Position{}, limits(), unchanged); part != nil; part = next(p, part.To, limits(), unchanged) {
		read, err := profile.ParseUncompressed(encode(t, part.Profile))
		if err == nil {
			err = read.CheckValid()
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, read)
	}
	return all
}

func encode(t reporttest.Failer, p *profile.Profile) []byte {
	var data bytes.Buffer
	if err := p.WriteUncompressed(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		frame := rapid.SampledFrom([]string{"a@A.java:1", "a@A.java:2", "b > c@C.java:3", "[lost]", "計"})
		p := reporttest.Profile(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) reporttest.Stack {
			return reporttest.Stack{Frames: rapid.SliceOfN(frame, 0, 4).Draw(t, "frames"), Thread: rapid.SampledFrom([]string{"", "t", "u"}).Draw(t, "thread"), Kind: "java"}
		}), 0, 12).Draw(t, "stacks")...)
		types := []string{"samples", "cpu", "wall", "alloc_objects", "alloc_space", "inuse_space", "delay", "calls", "page_faults"}
		p.SampleType, p.TimeNanos, p.DurationNanos = nil, 5e9, 10e9
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(types), 1, -1, rapid.ID).Draw(t, "types") {
			p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: "count"})
		}
		for _, s := range p.Sample {
			s.Value = rapid.SliceOfN(rapid.SampledFrom([]int64{0, 0, 1, 1 << 40}), len(p.SampleType), len(p.SampleType)).Draw(t, "values")
			if s.Value[0] == 1 {
				s.NumLabel = map[string][]int64{"bytes": {16}}
			}
		}
		if rapid.Bool().Draw(t, "sparse ids") {
			for _, l := range p.Location {
				l.ID = 1000 - l.ID*3
			}
		}
		whole, err := load.Parse(encode(t, p))
		if err != nil {
			t.Fatal(err)
		}
		got, starts := map[string]int64{}, map[string]bool{}
		for _, part := range parts(t, whole, func() Limits {
			return Limits{rapid.IntRange(1, 400).Draw(t, "bytes"), rapid.IntRange(1, 9).Draw(t, "samples")}
		}) {
			weights(got, part)
			start := fmt.Sprint(part.PeriodType.Type, " at ", part.TimeNanos/1e6)
			if starts[start] || load.End(part) != load.End(p) || part.TimeNanos > p.TimeNanos+int64(len(p.Sample))*1e6 {
				t.Fatalf("after %v comes %s ms, for %d ns", starts, start, part.DurationNanos)
			}
			starts[start] = true
		}
		if want := weights(map[string]int64{}, p); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSizeIsNotUnderestimated(t *testing.T) {
	whole, err := load.Parse(encode(t, reporttest.Large(3000)))
	if err != nil {
		t.Fatal(err)
	}
	part := next(whole, Position{}, Limits{Bytes: 200_000, Samples: 3000}, unchanged)
	if size := len(encode(t, part.Profile)); size > 200_000 || size < 100_000 {
		t.Errorf("a part has %d bytes", size)
	}
}

func TestStringsBecomeValid(t *testing.T) {
	whole, err := load.Parse(encode(t, reporttest.Profile(reporttest.Stack{Frames: []string{"a\xc0\x80b"}, Periods: 1})))
	if err != nil {
		t.Fatal(err)
	}
	if name := next(whole, Position{}, Limits{100, 1}, unchanged).Function[0].Name; name != "a\ufffdb" {
		t.Errorf("got %q", name)
	}
}

func TestDeepStackKeepsBothEnds(t *testing.T) {
	for frames, want := range map[string]string{"a b c d e": "e d c b a ", "a b c d e f": "f e [truncated] b a "} {
		whole := reporttest.Profile(reporttest.Stack{Frames: strings.Fields(frames), Periods: 1})
		got := ""
		for _, l := range next(whole, Position{}, Limits{1000, 1}, kind.Options{MaxDepth: 5}).Sample[0].Location {
			got += l.Line[0].Function.Name + " "
		}
		if got != want {
			t.Errorf("%s gives %s", frames, got)
		}
	}
}

// Whatever is accepted gives parts that pprof accepts, with the totals that it has itself.
func FuzzParts(f *testing.F) {
	f.Add(encode(f, reporttest.Profile(reporttest.Stack{Frames: []string{"a@A.java:1", "b > c", "[lost]"}, Periods: 3, Thread: "main", Kind: "java"})))
	f.Add([]byte("a;b 1\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := load.Parse(data)
		if err != nil {
			return
		}
		var balance int64
		for _, s := range whole.Sample {
			for _, v := range s.Value {
				balance += v
			}
		}
		for _, part := range parts(t, whole, func() Limits { return Limits{100, 2} }) {
			for _, s := range part.Sample {
				for _, v := range s.Value {
					balance -= v
				}
			}
		}
		if balance != 0 {
			t.Errorf("the parts lack %d", balance)
		}
	})
}
