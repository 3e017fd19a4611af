package recording

import (
	"math/bits"
	"time"

	"jprof/internal/unwind/sample"
)

// account makes a thread's CPU time in the profile equal its CPU clock. Samples are held for a few seconds.
// What the clock has gained meanwhile is then shared among them, in proportion to their weights.
type account struct {
	held      []heldSample
	heldSince time.Time
	// clock is the latest reading, and settled the reading up to which the time is in the tree.
	clock, settled time.Duration
	unread         time.Duration // the weight of the samples that have come since that reading
	last           place         // of the latest sample that was settled
	taken          int           // samples in this period
	surplus        time.Duration // by which their weights exceed the time that they have got
}

type heldSample struct {
	place
	weight  time.Duration
	timer   sample.Timer
	spare   bool // it gets no time
	samples int8 // 0 if another account counts it
}

func (a *account) hold(h heldSample, now time.Time) {
	if len(a.held) == 0 {
		a.heldSince = now
	}
	a.held = append(a.held, h)
	if !h.spare {
		a.unread += h.weight
	}
}

// read takes a reading of the thread's clock.
func (a *account) read(clock time.Duration) {
	a.clock, a.unread = max(a.clock, clock), 0
}

// unsettled is the time that is not in the tree yet.
func (a *account) unsettled() time.Duration { return max(a.clock+a.unread-a.settled, 0) }

func (a *account) heldWeight() (sum time.Duration) {
	for _, h := range a.held {
		if !h.spare {
			sum += h.weight
		}
	}
	return sum
}

// settle shares an amount among the held samples. Without any, the time waits for the next.
func (a *account) settle(amount time.Duration, add func(place, charge)) {
	weight := a.heldWeight()
	for _, h := range a.held {
		if h.spare || h.weight == 0 {
			continue
		}
		part := scale(amount, h.weight, weight) // the last takes all that is left
		add(h.place, charge{cpu, int64(h.samples), 0, int64(part)})
		amount, weight = amount-part, weight-h.weight
		a.settled, a.last, a.taken, a.surplus = a.settled+part, h.place, a.taken+1, a.surplus+h.weight-part
	}
	a.held = nil
}

// scale gives amount * part / whole, where the product may pass 64 bits.
func scale(amount, part, whole time.Duration) time.Duration {
	high, low := bits.Mul64(uint64(amount), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return time.Duration(quotient)
}

// finish settles all. The time after the last sample goes to that sample too, if it is no more than most.
// It returns the time that no sample has got.
func (a *account) finish(most time.Duration, add func(place, charge)) (rest time.Duration) {
	a.settle(a.unsettled(), add)
	rest = a.unsettled()
	a.settled += rest
	if a.taken == 0 || rest > most || rest == 0 {
		return rest
	}
	add(a.last, charge{cpu, 0, 0, int64(rest)})
	a.surplus -= rest
	return 0
}

// move follows a change of the tree's numbers, which comes only when no sample is held.
func (a *account) move(to func(place) place) {
	if a.taken > 0 {
		a.last = to(a.last)
	}
}
