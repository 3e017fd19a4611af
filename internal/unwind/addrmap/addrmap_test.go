package addrmap

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/testutil/seeded"
)

func TestBehavesAsAMap(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var got Map[int]
		want := map[uint64]*int{}
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			stride, divisor := uint64(1)<<rapid.IntRange(0, 40).Draw(t, "shift"), rapid.IntRange(1, 4).Draw(t, "divisor")
			for i := range rapid.IntRange(0, 700).Draw(t, "entries") {
				want[uint64(i)*stride] = &i
				got.Put(uint64(i)*stride, &i)
			}
			got.DeleteFunc(func(v *int) bool { return *v%divisor == 1 })
			maps.DeleteFunc(want, func(_ uint64, v *int) bool { return *v%divisor == 1 })
			for i := range uint64(800) {
				if got.Get(i*stride) != want[i*stride] {
					t.Fatalf("%#x differs", i*stride)
				}
			}
			if n := len(slices.Collect(got.Values())); n != len(want) || got.Len() != n {
				t.Fatalf("%d values and a length of %d, want %d", n, got.Len(), len(want))
			}
		}
	})
}
