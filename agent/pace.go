package main

import (
	"slices"
	"time"
)

const (
	// With the time that a write takes, a crash then loses under 5 seconds.
	shortestPeriod = 4500 * time.Millisecond
	// Checkpoints may take a 250th of the time, which is 0.4% of a core.
	timePerCost = 250
	// Credit is unused CPU time. It pays for rare work: reading a library's symbols, and encoding the whole profile again.
	firstCredit, mostCredit = 500 * time.Millisecond, time.Second
)

// pace lengthens the time between checkpoints when the last three were all expensive, or when their
// total cost has used up the credit.
type pace struct {
	period time.Duration
	latest [3]time.Duration // CPU time
	credit time.Duration
}

func newPace() pace { return pace{period: shortestPeriod, credit: firstCredit} }

func (p *pace) add(cost time.Duration) {
	p.latest = [3]time.Duration{p.latest[1], p.latest[2], cost}
	p.credit = min(p.credit+p.period/timePerCost, mostCredit) - cost
	p.period = max(shortestPeriod, timePerCost*slices.Min(p.latest[:]), -timePerCost*p.credit)
}
