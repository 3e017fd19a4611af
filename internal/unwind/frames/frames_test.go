package frames

import (
	"reflect"
	"strconv"
	"testing"

	"jprof/internal/unwind/native"
)

// There are enough of them for some hashes to collide.
func TestEachFrameHasOneNumber(t *testing.T) {
	table, libraries := NewTable(), []*native.Library{nil, {}, {}}
	frame := func(i int) Frame {
		f := Frame{Kind: Kind(i % 2), Library: libraries[i/2%3], Address: uint64(i / 6 % 2)}
		for range 1 + i/12%2 {
			f.Lines = append(f.Lines, table.Line(Function{Name: strconv.Itoa(i / 48)}, i/24%2))
		}
		return f
	}
	first := table.Len()
	for range 2 {
		for i := range 300_000 {
			if id := table.Add(frame(i)); int(id) != first+i || i%100 == 0 && !reflect.DeepEqual(table.Frozen().Frame(id), frame(i)) {
				t.Fatalf("frame %d, %v, has the number %d, of %v", i, frame(i), id, table.Frame(id))
			}
		}
	}
}
