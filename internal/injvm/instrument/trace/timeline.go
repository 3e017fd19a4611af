package trace

// Timeline sums four series over the clock, in 512 to 1024 steps whose width is a power of two. A copy is independent.
type Timeline struct {
	steps [1024][4]int64
	shift uint
}

// Add adds to a series at a time.
func (t *Timeline) Add(series int, clock, n int64) { t.steps[t.step(clock)][series] += n }

// step is the one that ends at or after a time.
func (t *Timeline) step(clock int64) int64 {
	for clock = max(clock-1, 0); clock>>t.shift >= int64(len(t.steps)); t.shift++ {
		old := t.steps
		clear(t.steps[:])
		for i := range old {
			for series, n := range old[i] {
				t.steps[i/2][series] += n
			}
		}
	}
	return clock >> t.shift
}

// Each visits the sums, with the time at which each step ends. Timelines with the same end have the same steps.
func (t *Timeline) Each(end int64, visit func(series int, until, sum int64)) {
	for i := range t.step(end) + 1 {
		for series, sum := range t.steps[i] {
			if sum != 0 {
				visit(series, min((i+1)<<t.shift, end), sum)
			}
		}
	}
}
