// Package recompile has the JIT compile the hot code from before an attach again. HotSpot describes such code only
// at its safepoints, so the time between two of them shows under the wrong line or inlined method.
//
// Redefining a class would do that too, but on JDK 8 to 21 the first redefinition after an attach throws away all
// compiled code, and on every JDK it discards the class's profile and calls other agents' transformers. Here one
// method at a time is compiled at the tier that it has, while its old code keeps running.
package recompile

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// leastSamples keeps code that has run only briefly out of the queue.
	leastSamples = 2
	// lateSamples is how long after a change of code the samples from before it may still be read.
	lateSamples = time.Second
	// A loop counts as running when it has had loopSamples over loopSpan, with no gap between them, or since the last,
	// above loopGap. Samples are read in batches, up to 0.7 s apart.
	loopSamples, loopSpan, loopGap = 10, 2 * time.Second, 1500 * time.Millisecond
)

// stage is how far one compiled method has come.
type stage uint8

const (
	waiting   stage = iota // for its turn
	replacing              // the JVM is at work on it
	replaced               // new calls run other code; frames that stay in this code can still be deoptimized
	finished               // nothing more can be done
)

// Code is a compiled method from before the attach, as a sample has found it.
type Code struct {
	ID, PC, Size uint64 // its compile id, an address inside it, and its bytes
	Thread       int    // the kernel's id of the thread that ran it
	OSR          bool   // it was compiled for a loop, and no call enters it
}

// entry is what is known of one Code.
type entry struct {
	Code
	stage       stage
	samples     int       // since it may have reached this stage; for a loop, since the last gap
	first, last time.Time // when those samples were read
	countsFrom  time.Time // samples that are read earlier may be from before the stage
	changed     bool      // by jprof, and not by the JVM itself
}

// Queue orders the compiled methods by their samples. It is safe for concurrent use.
type Queue struct {
	mu      sync.Mutex
	code    map[uint64]*entry // by compile id
	ready   chan struct{}
	active  atomic.Bool // a recording wants the work done
	done    int
	spent   time.Duration
	failure error
}

func newQueue() *Queue { return &Queue{code: map[uint64]*entry{}, ready: make(chan struct{}, 1)} }

// Resume lets the work begin or continue, from the next sample on.
func (q *Queue) Resume() { q.active.Store(true) }

// Pause ends the work. The JVM still finishes the one request that it may have.
func (q *Queue) Pause() { q.active.Store(false) }

// Sampled counts a sample. It reports whether the code is being replaced or just has been, so that exact samples of
// the same method are about to follow.
func (q *Queue) Sampled(code Code, now time.Time) (leaving bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := q.code[code.ID]
	if c == nil {
		c = &entry{}
		q.code[code.ID] = c
	}
	c.Code = code
	if c.stage == replacing || now.Before(c.countsFrom) {
		return c.changed
	}
	if c.samples == 0 || c.needsDeoptimization() && now.Sub(c.last) > loopGap {
		c.samples, c.first = 0, now
	}
	c.samples, c.last = c.samples+1, now
	if c.due(now) {
		q.wake()
	}
	return false
}

func (q *Queue) wake() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// needsDeoptimization reports whether only that can move a frame out of this code.
func (c *entry) needsDeoptimization() bool { return c.OSR || c.stage == replaced }

func (c *entry) due(now time.Time) bool {
	switch {
	case c.stage == replacing || c.stage == finished:
		return false
	case c.needsDeoptimization():
		return c.samples >= loopSamples && c.last.Sub(c.first) >= loopSpan && now.Sub(c.last) <= loopGap
	}
	return c.samples >= leastSamples
}

// worth is the samples that a unit of the compiler's time makes exact. That time grows with the size of the code.
func (c *entry) worth() float64 {
	const overhead = 4096 // of any compilation, as bytes of code
	return float64(c.samples) / float64(c.Size+overhead)
}

// take gives the code that is most worth replacing, as it was before this call marked it as being replaced.
func (q *Queue) take(now time.Time) (entry, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var best *entry
	for _, c := range q.code {
		if c.due(now) && (best == nil || c.worth() > best.worth()) {
			best = c
		}
	}
	if best == nil {
		return entry{}, false
	}
	q.wake() // more may be due after the next rest
	taken := *best
	best.stage, best.changed = replacing, true
	return taken, true
}

// finish records the outcome for code that take has given.
func (q *Queue) finish(id uint64, next stage, changed bool, spent time.Duration, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := q.code[id]
	c.stage, c.changed, c.samples, c.countsFrom = next, changed, 0, now.Add(lateSamples)
	if changed {
		q.done, q.spent = q.done+1, q.spent+spent
	}
}

func (q *Queue) fail(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failure = why
}

// Progress is what has been done since the agent was loaded.
type Progress struct {
	Methods int           // that have been compiled again
	Spent   time.Duration // waiting for the JVM to do so
	Failure error         // why no more will be
}

// Progress gives the totals so far.
func (q *Queue) Progress() Progress {
	q.mu.Lock()
	defer q.mu.Unlock()
	return Progress{q.done, q.spent, q.failure}
}
