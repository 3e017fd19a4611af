package main

import (
	"time"

	"jprof/internal/control"
	"jprof/internal/output"
	"jprof/internal/shim"
)

const firstCheckpoint = time.Second

// keepCurrent passes the profile so far to its holders, again and again, and ends the file's hold
// when its duration is over.
func (r *recorder) keepCurrent(p *plan, ended <-chan struct{}) {
	due, expiry := time.NewTimer(firstCheckpoint), time.NewTimer(time.Hour)
	defer due.Stop()
	defer expiry.Stop()
	if expiry.Stop(); p.file != nil && p.config.Duration > 0 {
		expiry.Reset(p.config.Duration - p.session.Elapsed())
	}
	for {
		select {
		case <-ended:
			return
		case <-expiry.C:
			r.expire(p)
			r.rest()
		case <-due.C:
			began := time.Now()
			period, goOn := r.checkpoint(p)
			if !goOn {
				return
			}
			due.Reset(period - time.Since(began))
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
		reply = control.Reply{Profile: p.session.Checkpoint()}
		if r.keeps {
			r.report(p.file.Update(output.Bytes(reply.Profile)))
		}
		r.pace.add(p.session.Cost() - before)
	}
	for g := range r.guests {
		g.offer(reply)
	}
	return r.pace.period, goOn
}
