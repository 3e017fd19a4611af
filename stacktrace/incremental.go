package stacktrace

import (
	"slices"
	"sort"

	"jprof/internal/unwind/sample"
)

// History is a thread's previous walk, which its next sample can reuse. The zero value is empty.
//
// A step depends only on its frame state, on the stack words that it reads and on the code that it
// decodes. So if those words and that code are unchanged from some step down to the root, a walk that
// arrives at that step's frame state would repeat all of them, and can take their tree node instead.
type History struct {
	steps   []step // from the root; steps[i].reads ends its part of reads
	reads   []read
	virtual bool
	round   uint64
	epoch   sample.Epoch
	folds   int
	base    uint64
}

// Reset empties the history.
func (h *History) Reset() { h.steps, h.reads = h.steps[:0], h.reads[:0] }

// check counts the steps from the root that still hold for the present sample.
func (u *Unwinder) check(h *History) int {
	if h.folds != u.tree.Folds() || h.base != u.sample.Base {
		return 0
	}
	same := 0
	for _, r := range h.reads {
		if value, ok := u.peek(r.addr); !ok || value != r.value {
			break
		}
		same++
	}
	shared := sort.Search(len(h.steps), func(i int) bool { return h.steps[i].reads > same })
	if h.round != u.round || u.sample.Epoch != h.epoch {
		for i := range shared {
			if s := h.steps[i].site; !u.current(s) || !u.trusts(s) {
				return i
			}
		}
	}
	return shared
}

// join reports whether the previous walk continues from at. Frame states only move towards the root.
func (u *Unwinder) join(at *frameState) bool {
	for ; u.shared > 0; u.shared-- {
		if old := &u.previous.steps[u.shared-1].at; old.sp >= at.sp {
			if *old != *at {
				return false
			}
			u.joined = u.shared
			return true
		}
	}
	return false
}

// remember replaces what h does not share with the walk's own steps, up to the first that was a guess.
func (u *Unwinder) remember(h *History) {
	h.steps = h.steps[:u.joined]
	h.reads = h.reads[:0]
	if u.joined > 0 {
		h.reads = h.reads[:h.steps[u.joined-1].reads]
	}
	end := len(u.reads)
	for _, s := range slices.Backward(u.steps[u.guessed:]) {
		h.reads, end = append(h.reads, u.reads[s.reads:end]...), s.reads
		s.reads = len(h.reads)
		h.steps = append(h.steps, s)
	}
	h.virtual, h.round, h.folds = u.virtual, u.round, u.tree.Folds()
	h.epoch, h.base = u.sample.Epoch, u.sample.Base
}
