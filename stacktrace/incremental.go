package stacktrace

import (
	"slices"
	"sort"

	"jprof/internal/unwind/sample"
)

// Trace is what a thread's next sample can reuse. The zero value is an empty trace.
//
// A step depends only on its cursor, on the stack words that it reads and on the code that it
// decodes. So if those words and that code are unchanged from some step down to the root, a walk that
// arrives at that step's cursor would repeat all of them, and can take their tree node instead.
type Trace struct {
	steps   []step // from the root; steps[i].reads ends its part of reads
	reads   []read
	virtual bool
	round   uint64
	epoch   sample.Epoch
	folds   int
	base    uint64
}

// Reset empties the trace.
func (p *Trace) Reset() { p.steps, p.reads = p.steps[:0], p.reads[:0] }

// check counts the steps from the root that still hold for the sample in hand.
func (t *Tracer) check(p *Trace) int {
	if p.folds != t.tree.Folds() || p.base != t.sample.Base {
		return 0
	}
	same := 0
	for _, r := range p.reads {
		if value, ok := t.peek(r.addr); !ok || value != r.value {
			break
		}
		same++
	}
	shared := sort.Search(len(p.steps), func(i int) bool { return p.steps[i].reads > same })
	if p.round != t.round || t.sample.Epoch != p.epoch {
		for i := range shared {
			if s := p.steps[i].site; !t.current(s) || !t.trusts(s) {
				return i
			}
		}
	}
	return shared
}

// join reports whether the previous trace continues from at. Cursors only move towards the root.
func (t *Tracer) join(at *cursor) bool {
	for ; t.shared > 0; t.shared-- {
		if old := &t.previous.steps[t.shared-1].at; old.sp >= at.sp {
			if *old != *at {
				return false
			}
			t.joined = t.shared
			return true
		}
	}
	return false
}

// remember replaces what p does not share with the walk's own steps, up to the first that was a guess.
func (t *Tracer) remember(p *Trace) {
	p.steps = p.steps[:t.joined]
	p.reads = p.reads[:0]
	if t.joined > 0 {
		p.reads = p.reads[:p.steps[t.joined-1].reads]
	}
	end := len(t.reads)
	for _, s := range slices.Backward(t.steps[t.guessed:]) {
		p.reads, end = append(p.reads, t.reads[s.reads:end]...), s.reads
		s.reads = len(p.reads)
		p.steps = append(p.steps, s)
	}
	p.virtual, p.round, p.folds = t.virtual, t.round, t.tree.Folds()
	p.epoch, p.base = t.sample.Epoch, t.sample.Base
}
