package recording

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/seeded"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// addStack takes each letter of stack for a method, which has another inlined.
func addStack(r *Recording, thread, stack string) {
	r.Traced(0, thread, schema.JavaThread, "", 1, func(table *frames.Table, tree *cct.Tree) (leaf cct.Node, _, _ int) {
		for _, letter := range stack {
			lines := []frames.Line{table.Line(frames.Function{Name: "inlined"}, 1), table.Line(frames.Function{Name: string(letter)}, 2)}
			leaf = tree.Child(leaf, table.Add(frames.Frame{Kind: frames.Java, Lines: lines}))
		}
		return leaf, 0, 0
	})
}

func TestGrowingFileHasEverySample(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r, want := New(Source{}, cpuOnly), map[string]float64{}
		r.Thread(0, schema.JavaThread, "main")
		var cursor Cursor
		var file export.File
		for range rapid.IntRange(1, 5).Draw(t, "updates") {
			for _, stack := range rapid.SliceOf(rapid.StringMatching(`[abé]{1,4}`)).Draw(t, "stacks") {
				thread := rapid.SampledFrom([]string{"one", "two"}).Draw(t, "thread")
				addStack(r, thread, stack)
				want[thread+": "+strings.Join(strings.Split(stack, ""), " > inlined > ")+" > inlined"]++
			}
			r.Sample(&sample.Record{Marker: schema.NotJava, Weight: 1}) // it stays pending
			want["main: "+schema.NotJava]++
			p, err := profile.ParseData(file.Append(r.Since(&cursor, Whole)))
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]float64{}
			for _, s := range jvmtest.StacksOf(p) {
				got[s.String()] += s.Values[schema.CPU]
			}
			if n := len(p.Location); !maps.Equal(got, want) || n > 4 || int(p.Location[n-1].ID) != n {
				t.Fatalf("got %v\nwant %v", p, want)
			}
		}
	})
}

func TestRepeatsBloatAFile(t *testing.T) {
	r, updates := New(Source{}, cpuOnly), 0
	var cursor Cursor
	var file export.File
	for ; !file.Bloated() && updates < 1000; updates++ {
		for i := range 2000 {
			addStack(r, "main", fmt.Sprint(i*7919))
		}
		file.Append(r.Since(&cursor, Whole))
	}
	if updates < 10 || updates == 1000 {
		t.Errorf("it took %d updates", updates)
	}
}
