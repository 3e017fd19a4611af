package recompile

import (
	"testing"
	"time"
)

func TestQueueTakesTheMostSamplesForTheLeastCode(t *testing.T) {
	q, now := newQueue(), time.Now()
	for id, c := range []struct{ samples, size uint64 }{{1, 100}, {10, 100_000}, {3, 100}, {9, 100}} {
		for range c.samples {
			q.Sampled(Code{ID: uint64(id), Size: c.size}, now)
		}
	}
	for _, want := range []uint64{3, 2, 1} {
		if c, ok := q.take(now); !ok || c.ID != want {
			t.Errorf("took %d (%v), and not %d", c.ID, ok, want)
		}
	}
	if c, ok := q.take(now); ok {
		t.Errorf("took %d, which has one sample", c.ID)
	}
}

func TestOnlyAFrameThatStaysInReplacedCodeIsDueAgain(t *testing.T) {
	q, now := newQueue(), time.Now()
	check := func(when string, leaving, due bool) {
		t.Helper()
		q.Sampled(Code{}, now)
		if got := q.Sampled(Code{}, now); got != leaving {
			t.Errorf("%s: leaving is %v", when, got)
		}
		if _, got := q.take(now); got != due {
			t.Errorf("%s: due is %v", when, got)
		}
	}
	check("at first", false, true)
	check("during the compilation", true, false)
	q.finish(0, replaced, true, time.Millisecond, now)
	check("just after it", true, false)
	now = now.Add(lateSamples)
	check("a second after it", false, false)
	for range 3 {
		now = now.Add(loopSpan / 4)
		check("while the frame stays", false, false)
	}
	now = now.Add(loopSpan / 4)
	check("long after it", false, true)
	q.finish(0, finished, false, time.Millisecond, now)
	check("after a refusal", false, false)
	now = now.Add(lateSamples)
	check("long after a refusal", false, false)
	if p := q.Progress(); p.Methods != 1 || p.Spent != time.Millisecond {
		t.Errorf("the progress is %+v", p)
	}
}

func TestOnlyALoopThatKeepsRunningIsDue(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		batches, samples int
		apart, then      time.Duration
		due              bool
	}{
		"a running loop":        {4, 3, 700 * ms, 0, true},
		"one burst":             {2, 100, 700 * ms, 0, false},
		"bursts far apart":      {10, 100, 2000 * ms, 0, false},
		"few samples":           {4, 2, 700 * ms, 0, false},
		"a loop that has ended": {4, 100, 700 * ms, 2000 * ms, false},
	} {
		q, now := newQueue(), time.Now()
		for range c.batches {
			now = now.Add(c.apart)
			for range c.samples {
				q.Sampled(Code{OSR: true}, now)
			}
		}
		if _, due := q.take(now.Add(c.then)); due != c.due {
			t.Errorf("%s: due is %v", name, due)
		}
	}
}

func TestRestsGrowWithContention(t *testing.T) {
	const ms = time.Millisecond
	var p pace
	for _, step := range []struct {
		work, ran, waited, rest time.Duration
	}{
		{150 * ms, 100 * ms, 100 * ms, 0},
		{60 * ms, 60 * ms, 0, 20 * ms}, // 10 ms are beyond the burst
		{10 * ms, 8 * ms, ms, 205 * ms},
		{10 * ms, 5 * ms, 5 * ms, 390 * ms},
		{10 * ms, 0, 0, 390 * ms},
		{3000 * ms, 0, 0, 5000 * ms},
	} {
		if got := p.rest(step.work, threadTimes{}, threadTimes{step.ran, step.waited}); got != step.rest {
			t.Errorf("%+v: the rest is %v", step, got)
		}
	}
}
