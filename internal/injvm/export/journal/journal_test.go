package journal

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/testutil/seeded"
)

func TestFileIsOneGzipStream(t *testing.T) {
	piece := rapid.Custom(func(t *rapid.T) []byte {
		return bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), rapid.IntRange(0, 9000).Draw(t, "repeats"))
	})
	seeded.Check(t, func(t *rapid.T) {
		var j Journal
		var c Compressor
		var lasting []byte
		for range rapid.IntRange(1, 4).Draw(t, "files") {
			for _, data := range rapid.SliceOfN(piece, 0, 3).Draw(t, "appended") {
				c.Append(data, &j)
				lasting = append(lasting, data...)
			}
			tail, fork := piece.Draw(t, "tail"), j.Fork()
			c.Append(tail, fork)
			in, err := gzip.NewReader(bytes.NewReader(fork.File()))
			if err != nil {
				t.Fatal(err)
			}
			in.Multistream(false)
			if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, slices.Concat(lasting, tail)) {
				t.Fatalf("%d bytes, not %d: %v", len(got), len(lasting)+len(tail), err)
			}
		}
	})
}
