package recompile

import (
	"fmt"
	"os"
	"time"
)

const (
	// burst is the work that needs no rest, which replaces the hottest methods at once.
	burst = 200 * time.Millisecond
	// Later work is followed by a rest of between these multiples of its length. The longest leaves the compiler 2.5%
	// of the time, which the 99th percentile of a service on saturated cores barely notices.
	shortestRest, longestRest = 2, 39
	// mostRest keeps a request that has only waited in a long queue of the JIT's from stopping all others.
	mostRest = 5 * time.Second
	// saturated is the time that a thread waits for a core, over the time that it runs, at which rests are longest.
	saturated = 0.25
)

// threadTimes is how long a thread has run, and how long it has waited for a core or for its CPU quota.
type threadTimes struct{ ran, waited time.Duration }

// readThreadTimes gives zeros if the thread has ended, or the kernel does not count.
func readThreadTimes(id int) (t threadTimes) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/schedstat", id))
	_, _ = fmt.Sscan(string(text), &t.ran, &t.waited)
	return t
}

// pace limits the compiler's share of the time, by how much the application has to compete with it.
type pace struct{ worked time.Duration }

// rest is how long to wait after some work. The times are those of a thread of the application's, around that work.
func (p *pace) rest(work time.Duration, before, after threadTimes) time.Duration {
	p.worked += work
	contention := 1.0 // if it is unknown
	if ran := after.ran - before.ran; ran > 0 {
		contention = min(float64(after.waited-before.waited)/float64(ran)/saturated, 1)
	}
	beyondBurst := min(work, max(p.worked-burst, 0))
	return min(time.Duration(float64(beyondBurst)*(shortestRest+contention*(longestRest-shortestRest))), mostRest)
}
