package cct

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/testutil/seeded"
)

const folded = 999

func path(t *Tree, n Node) (frames []Frame) {
	for n != Root {
		var f Frame
		n, f = t.Parent(n)
		frames = append(frames, f)
	}
	slices.Reverse(frames)
	return frames
}

func name(labels Labels, frames []Frame) string {
	return strings.TrimSuffix(fmt.Sprint(labels, frames), "]") + " "
}

// totals gives the second value of each context, under each label, with all of its callees.
func totals(t *Tree) map[string]int64 {
	sums := map[string]int64{}
	for c := range t.Cells() {
		frames := path(t, c.Node)
		for depth := range len(frames) + 1 {
			sums[name(c.Labels, frames[:depth])] += c.Values[1]
		}
	}
	return sums
}

func fill(t *rapid.T, tree *Tree) map[string]int64 {
	want := map[string]int64{}
	for _, frames := range rapid.SliceOfN(rapid.SliceOfN(rapid.Uint32Range(1, 4), 0, 12), 1, 200).Draw(t, "stacks") {
		labels, weight, n := rapid.Uint32Range(0, 2).Draw(t, "labels"), rapid.Int64Range(1, 1000).Draw(t, "weight"), Root
		want[name(labels, nil)] += weight
		for depth, f := range frames {
			n = tree.Child(n, f)
			want[name(labels, frames[:depth+1])] += weight
		}
		tree.Add(n, labels, 1, weight)
	}
	return want
}

func TestTreeSumsEveryContext(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tree := New(2, 1<<30, folded)
		if want, got := fill(t, tree), totals(tree); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestFoldingKeepsTheTotalsOfWhatStays(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1000, 8000).Draw(t, "limit")
		tree := New(2, limit, folded)
		want := fill(t, tree)
		tree.Compact()
		got := totals(tree)
		for context, total := range got {
			if !strings.Contains(context, fmt.Sprint(folded)) && total != want[context] {
				t.Fatalf("%s has %d, and had %d", context, total, want[context])
			}
		}
		for labels := range Labels(3) {
			if root := name(labels, nil); got[root] != want[root] {
				t.Fatalf("labels %d have %d, and had %d", labels, got[root], want[root])
			}
		}
		if tree.Bytes() > limit/2 || tree.Folds() != 1 {
			t.Fatalf("%d bytes after %d folds", tree.Bytes(), tree.Folds())
		}
	})
}

func TestHotContextOutlivesFolding(t *testing.T) {
	tree := New(2, 4096, folded)
	for i := range Frame(100_000) {
		tree.Add(tree.Child(tree.Child(Root, 1), 2), 0, 1, 10)
		tree.Add(tree.Child(tree.Child(Root, 1), 1000+i), 0, 1, 1)
		if tree.Full() {
			tree.Compact()
		}
	}
	if got := totals(tree); got[name(0, []Frame{1, 2})] != 1_000_000 || got[name(0, []Frame{1})] != 1_100_000 || got[name(0, []Frame{1, folded})] < 99_000 {
		t.Errorf("got %v", got)
	}
}

func TestEqualContextsAndCellsAreOne(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tree := New(2, 1<<30, folded)
		fill(t, tree)
		seen := map[string]bool{}
		for n := range Node(tree.Len()) {
			seen[name(9, path(tree, n))] = true
		}
		count := tree.Len()
		for c := range tree.Cells() {
			seen[name(c.Labels, path(tree, c.Node))], count = true, count+1
		}
		if len(seen) != count {
			t.Fatalf("%d of %d differ", len(seen), count)
		}
	})
}

func TestMergeAddsUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		a, b := New(2, 1<<30, folded), New(2, 1<<30, folded)
		want := fill(t, a)
		for context, total := range fill(t, b) {
			want[context] += total
		}
		if a.Merge(b.Take(folded)); !maps.Equal(totals(a), want) || b.Len() != 1 {
			t.Fatalf("got %v, want %v", totals(a), want)
		}
	})
}
