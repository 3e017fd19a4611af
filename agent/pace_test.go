package main

import (
	"testing"
	"time"
)

func TestPace(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		first, again []time.Duration
		stretches    bool
	}{
		"symbols at first": {[]time.Duration{150 * ms, 200 * ms}, []time.Duration{10 * ms}, false},
		"always expensive": {nil, []time.Duration{100 * ms}, true},
		"often expensive":  {nil, []time.Duration{ms, ms, 2000 * ms}, true},
	} {
		p, stretched := newPace(), false
		var spent, elapsed time.Duration
		for i := range 1000 {
			cost := c.again[i%len(c.again)]
			if i < len(c.first) {
				cost = c.first[i]
			}
			p.add(cost)
			spent, elapsed, stretched = spent+cost, elapsed+p.period, stretched || p.period > shortestPeriod
		}
		if stretched != c.stretches || spent > elapsed/200 {
			t.Errorf("%s: %v of CPU in %v, stretched: %v", name, spent, elapsed, stretched)
		}
	}
}
