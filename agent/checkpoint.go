package main

import (
	"time"

	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

const firstCheckpoint = time.Second

// keepCurrent passes the profile so far to the file and the clients whenever it has changed, but at
// most once in a checkpoint period. It also ends the periods of rotate and the file's duration. Those two
// are the only timers that run while the profile stays the same.
func (r *recorder) keepCurrent(p *plan, ended <-chan struct{}) {
	var expiry, rotations <-chan time.Time
	var writeFailed <-chan struct{}
	if p.file != nil {
		writeFailed = p.file.failed
	}
	if p.file != nil && p.config.Duration > 0 {
		expiry = time.After(p.config.Duration - p.session.Elapsed())
	}
	if p.file != nil && p.config.Rotate > 0 {
		ticker := time.NewTicker(p.config.Rotate)
		defer ticker.Stop()
		rotations = ticker.C
	}
	// Either a checkpoint is due, or the loop waits for a change. The other channel is nil.
	var changed <-chan struct{}
	earliest, due := time.Now().Add(firstCheckpoint), time.After(firstCheckpoint)
	for {
		select {
		case <-ended:
			return
		case <-shim.Panicked():
			r.checkpoint(p) // tells the clients
			return
		case <-rotations:
			r.rotate(p)
		case <-expiry:
			r.expire(p)
			r.releaseMemory()
		case <-changed:
			changed, due = nil, time.After(time.Until(earliest))
		case <-writeFailed:
			changed, due = nil, time.After(time.Until(earliest))
		case <-due:
			changed, due = p.session.Changed(), nil
			select {
			case <-changed: // this checkpoint includes it
			default:
			}
			began := time.Now()
			earliest = began.Add(r.checkpoint(p))
		}
	}
}

func (r *recorder) expire(p *plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == p && r.toFile && !shim.Dead() {
		r.finishFile(nil)
		r.uncollected = true
	}
}

func (r *recorder) rotate(p *plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A period that ends with the duration is the last, and not the one before an empty one.
	left := p.config.Duration - p.session.Elapsed()
	if r.running == p && r.toFile && !shim.Dead() && (p.config.Duration == 0 || left > p.config.Rotate/10) {
		r.finishPeriod()
	}
}

// checkpoint returns the least time from its start to the next one.
func (r *recorder) checkpoint(p *plan) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != p {
		return r.pace.period
	}
	var reply control.Reply
	if shim.Dead() {
		reply.Error = errFailed.Error()
	} else if len(r.clients) > 0 || p.file.TakesUpdates() {
		before := p.session.Cost()
		if len(r.clients) > 0 || r.extent() == recording.Whole {
			reply.Profile = p.session.Checkpoint(recording.Whole)
		}
		if r.extent() == recording.Period {
			p.file.update(p.session.Checkpoint(recording.Period))
		} else if r.toFile {
			p.file.update(reply.Profile)
		}
		r.pace.add(p.session.Cost() - before)
	}
	for c := range r.clients {
		c.offer(reply)
	}
	return r.pace.period
}
