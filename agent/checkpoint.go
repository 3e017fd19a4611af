package main

import (
	"slices"
	"time"

	"jprof/internal/control"
	"jprof/internal/output"
	"jprof/internal/shim"
)

const (
	firstCheckpoint = time.Second
	// With the time that a write takes, a crash then loses under 5 seconds.
	checkpointPeriod = 4500 * time.Millisecond
	// A period is at least so many times its checkpoint's cost, which is then 0.4% of a core.
	periodsPerCost = 250
)

// pace holds the CPU time of the latest checkpoints. The least of them sets the period: reading a
// library's symbols is dear, but does not come again.
type pace [3]time.Duration

func (p *pace) add(cost time.Duration) { *p = pace{p[1], p[2], cost} }

func (p *pace) period() time.Duration { return max(checkpointPeriod, periodsPerCost*slices.Min(p[:])) }

// keepCurrent passes the profile so far to its holders, again and again, and ends the file's hold
// when its duration is over.
func (r *recorder) keepCurrent(p *plan, ended <-chan struct{}) {
	var expiry <-chan time.Time
	if p.file != nil && p.config.Duration > 0 {
		expiry = time.After(p.config.Duration - p.session.Elapsed())
	}
	for due := time.After(firstCheckpoint); ; {
		select {
		case <-ended:
			return
		case <-expiry:
			r.expire(p)
			r.rest()
		case <-due:
			began := time.Now()
			period, goOn := r.checkpoint(p)
			if !goOn {
				return
			}
			due = time.After(period - time.Since(began))
		}
	}
}

func (r *recorder) expire(p *plan) {
	r.lock()
	defer r.unlock()
	if r.running == p && r.keeps && !shim.Dead() {
		reply := r.finishFile()
		r.finished = &reply
	}
}

func (r *recorder) checkpoint(p *plan) (period time.Duration, goOn bool) {
	r.lock()
	defer r.unlock()
	if r.running != p {
		return 0, false
	}
	reply := control.Reply{Error: errFailed.Error()}
	if goOn = !shim.Dead(); goOn && (len(r.guests) > 0 || p.file.TakesUpdates()) {
		before := p.session.Cost()
		reply = control.Reply{Profile: r.snapshot()}
		if r.keeps {
			r.report(p.file.Update(output.Bytes(reply.Profile)))
		}
		r.pace.add(p.session.Cost() - before)
	}
	for g := range r.guests {
		g.offer(reply)
	}
	return r.pace.period(), goOn
}
