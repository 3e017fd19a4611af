package reporttest

import (
	"pgregory.net/rapid"

	"jprof/internal/shared/schema"
)

// Stacks draws a few stacks over so few methods that they share contexts and recurse.
func Stacks(t *rapid.T) []Stack {
	frame := rapid.SampledFrom([]string{"p.A.a", "p.A.b", "p.B.c", "q.C.d", "q.C.e"})
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Stack {
		return Stack{
			Frames:  rapid.SliceOfN(frame, 1, 6).Draw(t, "frames"),
			Periods: rapid.Int64Range(1, 50).Draw(t, "periods"),
			Thread:  rapid.SampledFrom([]string{"main", "worker"}).Draw(t, "thread"), Kind: schema.JavaThread,
		}
	}), 1, 12).Draw(t, "stacks")
}
