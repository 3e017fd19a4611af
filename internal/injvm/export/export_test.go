package export

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/cct"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/seeded"
	"jprof/internal/unwind/frames"
)

// source stands for a recording. A stack is a string, the root first, in which each letter is a frame.
type source struct {
	table *frames.Table
	tree  *cct.Tree
}

func newSource() source { return source{frames.NewTable(), cct.New(2, 1<<30, 0)} }

func function(letter rune) frames.Function {
	return frames.Function{Name: "C." + string(letter), SystemName: "C." + string(letter) + "()V", File: "C.java"}
}

// add returns the text that parse gives for the sample.
func (s source) add(to *cct.Tree, stack string, thread cct.Labels, weight int64) (text string) {
	leaf := cct.Root
	for _, letter := range stack {
		lines := []frames.Line{s.table.Line(function('i'), 7), s.table.Line(function(letter), int(letter))}
		leaf = s.tree.Child(leaf, s.table.Add(frames.Frame{Kind: frames.Java, Lines: lines}))
		text = fmt.Sprintf("%s{C.i C.i()V C.java 7}{C.%c C.%[2]c()V C.java %[2]d} %s", schema.JavaMapping, letter, text)
	}
	to.Add(leaf, thread, 1, weight)
	return fmt.Sprintf("%smap[thread:[%d]] map[] map[]", text, thread)
}

func (s source) update(added, pending *cct.Tree, anew bool) Update {
	types := []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}
	return Update{
		Header: &profile.Profile{
			SampleType: types, PeriodType: types[1], Period: 10, DefaultSampleType: "cpu",
			TimeNanos: 1 << 60, DurationNanos: 5, Comments: []string{"one", "two"},
		},
		Added: []*cct.Excerpt{s.tree.Excerpt(added)}, Pending: s.tree.Excerpt(pending), Anew: anew,
		Names:  NewNamer(s.table, nil, nil).All(),
		Labels: func(id cct.Labels, each func(key, value string)) { each("thread", fmt.Sprint(id)) },
	}
}

// parse sums the last value of equal samples.
func parse(t interface{ Fatal(...any) }, file []byte) (*profile.Profile, map[string]int64) {
	p, err := profile.ParseData(file)
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]int64{}
	for _, s := range p.Sample {
		var text strings.Builder
		for _, l := range s.Location {
			if l.Mapping != nil {
				text.WriteString(l.Mapping.File)
			}
			for _, line := range l.Line {
				fmt.Fprintf(&text, "{%s %s %s %d}", line.Function.Name, line.Function.SystemName, line.Function.Filename, line.Line)
			}
			text.WriteString(" ")
		}
		sums[text.String()+fmt.Sprint(s.Label, s.NumLabel, s.NumUnit)] += s.Value[len(s.Value)-1]
	}
	return p, sums
}

func TestHeaderSurvives(t *testing.T) {
	s := newSource()
	u := s.update(s.tree, s.tree.Blank(), true)
	got, _ := parse(t, Encode(u))
	if got.Mapping = nil; got.String() != u.Header.String() || got.TimeNanos != 1<<60 || got.DurationNanos != 5 {
		t.Errorf("got\n%v\nwant\n%v", got, u.Header)
	}
}

func TestCheckpointsAppend(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s, lasting := newSource(), map[string]int64{}
		fill := func(sums map[string]int64, trees ...*cct.Tree) {
			for _, stack := range rapid.SliceOfN(rapid.StringMatching(`[a-eé]{1,5}`), 0, 8).Draw(t, "stacks") {
				thread, weight, text := rapid.Uint32Range(0, 2).Draw(t, "thread"), rapid.Int64Range(1, 1<<50).Draw(t, "weight"), ""
				for _, tree := range trees {
					text = s.add(tree, stack, thread, weight)
				}
				sums[text] += weight
			}
		}
		var file File
		added := s.tree.Blank()
		for range rapid.IntRange(1, 8).Draw(t, "updates") {
			fill(lasting, s.tree, added)
			pending, want := s.tree.Blank(), maps.Clone(lasting)
			fill(want, pending)
			var data []byte
			switch rapid.SampledFrom([]string{"append", "append", "anew", "rewrite"}).Draw(t, "how") {
			case "append":
				data, added = file.Append(s.update(added, pending, false)), s.tree.Blank()
			case "anew":
				data, added = file.Append(s.update(s.tree, pending, true)), s.tree.Blank()
			default:
				data = file.Rewrite(s.update(s.tree, pending, true))
			}
			if p, got := parse(t, data); !maps.Equal(got, want) || len(p.Location) > 6 || len(p.Function) > 7 {
				t.Fatalf("got %v\nwant %v", p, want)
			}
		}
	})
}

func TestLargeFileIsWhole(t *testing.T) {
	s, want := newSource(), map[string]int64{}
	var file File
	for range 2 {
		added := s.tree.Blank()
		for i := range rune(6000) {
			stack := string([]rune{'a', 0x1000 + i/3, 0x4000 + i})
			s.add(added, stack, 0, 1)
			want[s.add(s.tree, stack, 0, 1)]++
		}
		if _, got := parse(t, file.Append(s.update(added, s.tree.Blank(), false))); !maps.Equal(got, want) {
			t.Fatal("the checkpoint differs")
		}
	}
	if p, got := parse(t, file.Rewrite(s.update(s.tree, s.tree.Blank(), true))); !maps.Equal(got, want) || len(p.Sample) != len(want) {
		t.Errorf("%d samples for %d stacks", len(p.Sample), len(want))
	}
}

func TestRewriteWithAnotherTable(t *testing.T) {
	first, second := newSource(), newSource()
	first.add(first.tree, "ab", 0, 1)
	want := map[string]int64{second.add(second.tree, "cd", 0, 1): 1}
	var file File
	file.Append(first.update(first.tree, first.tree.Blank(), true))
	if _, got := parse(t, file.Rewrite(second.update(second.tree, second.tree.Blank(), true))); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSamplesOfTheHeader(t *testing.T) {
	s := newSource()
	sampled := s.add(s.tree, "a", 0, 9)
	var file File
	for range 2 {
		u := s.update(s.tree, s.tree.Blank(), true)
		u.Header.SampleType = append(u.Header.SampleType, &profile.ValueType{Type: "calls", Unit: "count"})
		a := &profile.Function{Name: "C.a", SystemName: "C.a()V", Filename: "C.java"}
		u.Header.Sample = []*profile.Sample{{
			Location: []*profile.Location{
				{Mapping: &profile.Mapping{}, Line: []profile.Line{{Function: a, Line: 3}}},
				{Line: []profile.Line{{Function: &profile.Function{Name: "[marker]"}}}},
			},
			Value: []int64{0, 0, 4}, Label: map[string][]string{"class": {"D"}},
			NumLabel: map[string][]int64{"drag": {0}, "lag": {16}}, NumUnit: map[string][]string{"drag": {"bytes"}, "lag": {"bytes"}},
		}}
		traced := schema.JavaMapping + "{C.a C.a()V C.java 3} {[marker]   0} map[class:[D]] map[drag:[0] lag:[16]] map[drag:[bytes] lag:[bytes]]"
		p, got := parse(t, file.Rewrite(u))
		if !maps.Equal(got, map[string]int64{sampled: 0, traced: 4}) || !reflect.DeepEqual(p.Sample[0].Value, []int64{1, 9, 0}) || len(p.Function) != 3 {
			t.Errorf("got %v", p)
		}
	}
}
