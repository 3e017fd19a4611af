package main

import (
	"time"

	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

const firstCheckpoint = time.Second

// keepCurrent passes the profile so far to its holders, again and again, ends its periods, and ends the
// file's hold when its duration is over.
func (r *recorder) keepCurrent(p *plan, ended <-chan struct{}) {
	due, expiry := time.NewTimer(firstCheckpoint), time.NewTimer(time.Hour)
	defer due.Stop()
	defer expiry.Stop()
	if expiry.Stop(); p.file != nil && p.config.Duration > 0 {
		expiry.Reset(p.config.Duration - p.session.Elapsed())
	}
	var cuts <-chan time.Time
	if p.file != nil && p.config.Rotate > 0 {
		ticker := time.NewTicker(p.config.Rotate)
		defer ticker.Stop()
		cuts = ticker.C
	}
	for {
		select {
		case <-cuts:
			r.rotate(p)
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
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == p && r.keeps && !shim.Dead() {
		reply := r.finishFile(nil)
		r.finished = &reply
	}
}

func (r *recorder) rotate(p *plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A period that ends with the duration is the last, and not the one before an empty one.
	left := p.config.Duration - p.session.Elapsed()
	if r.running == p && r.keeps && !shim.Dead() && (p.config.Duration == 0 || left > p.config.Rotate/10) {
		r.finishPeriod()
	}
}

func (r *recorder) checkpoint(p *plan) (period time.Duration, goOn bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != p {
		return 0, false
	}
	reply := control.Reply{Error: errFailed.Error()}
	if goOn = !shim.Dead(); goOn && (len(r.guests) > 0 || p.file.TakesUpdates()) {
		before := p.session.Cost()
		reply = control.Reply{}
		if len(r.guests) > 0 || r.scope() == recording.Whole {
			reply.Profile = p.session.Checkpoint(recording.Whole)
		}
		if r.scope() == recording.Period {
			r.report(p.file.Update(p.session.Checkpoint(recording.Period)))
		} else if r.keeps {
			r.report(p.file.Update(reply.Profile))
		}
		r.pace.add(p.session.Cost() - before)
	}
	for g := range r.guests {
		g.offer(reply)
	}
	return r.pace.period, goOn
}
