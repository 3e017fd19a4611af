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
	// Credit pays for what comes rarely: reading a library's symbols, and writing the profile anew.
	firstCredit, mostCredit = 500 * time.Millisecond, time.Second
)

// pace stretches the time between checkpoints when they are always dear, or dear too often.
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
