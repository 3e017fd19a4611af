package recompile

import "testing"

func TestWeightIsDeferredOnlyWithinOneBusyThread(t *testing.T) {
	var d Deferred
	check := func(when string, slot int, earlier, leaving bool, want, missing int64) {
		t.Helper()
		if got := d.Weigh(slot, 1, 10, earlier, leaving); got != want || d.Missing() != missing {
			t.Errorf("%s: the weight is %d, and %d is missing", when, got, d.Missing())
		}
	}
	for range samplesBeforeDeferring {
		check("among the first samples", 0, true, true, 10, 0)
	}
	check("after them", 0, true, true, 0, 10)
	check("once more", 0, true, true, 0, 20)
	check("on another thread", 1, true, true, 10, 20)
	check("in the new code", 0, false, false, 20, 10)
	d.ThreadEnded(0)
	check("on the slot's next thread", 0, false, false, 10, 10)
}
