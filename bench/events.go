package main

import (
	"fmt"
	"strconv"
	"strings"
)

// eventCosts gives what each profiler adds to a run without one, at equal rates.
func eventCosts() {
	heading("CPU time that a profiler adds", "To", "async-profiler", "jprof", "Ratio")
	for _, c := range []struct {
		what, mode, theirs, ours string
		rounds                   int
	}{
		{"a second of 2,000 parked threads, wall at 50 ms", "idle", "event=wall,interval=50ms", "events=wall", 3},
		{"the thread, for an allocation sample", "alloc", "alloc=64k", "events=alloc,alloc-interval=64k", 7},
		{"the thread, for a contended monitor", "monitor", "lock=0", "events=lock,lock-interval=0", 7},
		{"the thread, for a contended `ReentrantLock`", "lock", "lock=0", "events=lock,lock-interval=0", 7},
	} {
		var added [2][]float64
		cost := func(p profiler) float64 {
			o := p.run("", "-Xmn64m", "-XX:+AlwaysPreTouch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Costs::descend", "Costs", c.mode)
			if p.read != nil && len(o.stacks) == 0 {
				check(fmt.Errorf("%s took no sample", p.flag))
			}
			return must(strconv.ParseFloat(strings.TrimSpace(o.stdout), 64)) / 1000
		}
		for range c.rounds {
			plain := cost(profiler{})
			added[0], added[1] = append(added[0], cost(asyncProfiler(c.theirs))-plain), append(added[1], cost(jprof(c.ours))-plain)
		}
		theirs, ours := median(added[0]), median(added[1])
		fmt.Printf("| %s | %.1f us | %.1f us | %.2f |\n", c.what, theirs, ours, ours/theirs)
	}
}
