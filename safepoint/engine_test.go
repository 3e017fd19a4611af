package safepoint

import (
	"math"
	"testing"
	"time"
)

func TestChoiceIsFairAndKeepsTotals(t *testing.T) {
	const draws = 50_000
	var charged [5]time.Duration
	for range draws {
		chosen := choose([]target{{0, 1, 100}, {1, 2, 100}, {2, 3, 100}, {3, 4, 100}, {4, 5, 300}}, 2)
		if len(chosen) != 2 {
			t.Fatalf("chose %v", chosen)
		}
		for _, c := range chosen {
			charged[c.slot] += c.weight
		}
	}
	for slot, want := range []float64{100, 100, 100, 100, 300} {
		// Chance gives 0.55%.
		if got := float64(charged[slot]) / draws; math.Abs(got-want) > want*0.04 {
			t.Errorf("thread %d is charged %v of %v", slot, got, want)
		}
	}
}
