package main

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/session"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

var (
	errNotRecording = errors.New("it is not recording; begin with jprof start")
	errExiting      = errors.New("it is exiting")
	errFailed       = errors.New("its profiler has failed and is off; restart the JVM to profile it again")
)

// recorder runs the JVM's one recording for those who hold it: a file that the agent keeps, and
// guests on the socket. Sampling ends when the last of them lets go.
type recorder struct {
	sinceLaunch bool // the agent came with -agentpath

	mu       sync.Mutex
	running  *plan
	ended    chan struct{} // closed when running is no more
	keeps    bool          // running's file is among the holders
	guests   map[*guest]bool
	pace     pace
	problem  string
	finished *control.Reply // of a recording that reached its duration
	stopped  *plan          // its spare file may be discarded
	exiting  bool
}

// start begins a recording that is kept in a file.
func (r *recorder) start(p *plan) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.begin(p)
	if err != nil {
		p.removeSpare()
	}
	return err
}

func (r *recorder) begin(p *plan) error {
	switch {
	case r.exiting:
		return errExiting
	case r.keeps:
		return errors.New("it is recording already; end that with jprof stop")
	case r.running != nil:
		return errors.New("jprof attach or jprof top is recording it; try again when that has ended")
	}
	if err := p.session.Start(!r.sinceLaunch); err != nil {
		return err
	}
	ended := make(chan struct{})
	r.running, r.ended, r.keeps, r.guests, r.pace = p, ended, p.file != nil, map[*guest]bool{}, newPace()
	if r.keeps {
		r.finished, r.problem = nil, ""
	}
	shim.Go(func() { r.keepCurrent(p, ended) })
	return nil
}

// join makes g a holder. If a recording is running, the reply has what came before g.
func (r *recorder) join(g *guest, text string) (reply control.Reply, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.running == nil:
		var p *plan
		if p, err = newPlan(text, noFile); err == nil {
			err = r.begin(p)
		}
	case r.running.suits(text):
		reply.Profile = r.running.session.Checkpoint(recording.Whole)
	default:
		err = fmt.Errorf("it is recording already, with other options (%s); give none, to share that recording", cmp.Or(r.running.text, "the defaults"))
	}
	if err == nil {
		r.guests[g], reply.Status = true, r.describe()
	}
	return reply, err
}

// leave makes a profile only for a guest who is still there to take it.
func (r *recorder) leave(g *guest, wantsProfile bool) (reply control.Reply, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply = g.take(); reply.Final { // the JVM's exit came first
		return reply, nil
	} else if !r.guests[g] {
		return reply, errNotRecording
	}
	reply = control.Reply{Final: true, Status: r.describe()}
	delete(r.guests, g)
	r.letGo(func() {
		if wantsProfile {
			reply.Profile = r.running.session.Snapshot(recording.Whole)
		}
	})
	return reply, nil
}

// letGo follows a holder's leaving. If that was the last, sampling ends before collect runs.
func (r *recorder) letGo(collect func()) {
	if r.keeps || len(r.guests) > 0 {
		collect()
		return
	}
	r.running.session.Stop()
	collect()
	close(r.ended)
	r.running = nil
}

// stop ends the recording that is kept in a file, or hands over one that has ended by itself.
func (r *recorder) stop() (control.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch finished := r.finished; {
	case r.keeps:
		return r.finishFile(nil), nil
	case finished != nil:
		r.finished = nil
		return *finished, nil
	case r.running != nil:
		return control.Reply{}, errors.New("its recording belongs to jprof attach or jprof top; end it there")
	}
	return control.Reply{}, errNotRecording
}

// finishFile calls before, if there is one, when sampling has ended and the last period has not.
func (r *recorder) finishFile(before func()) control.Reply {
	p, reply := r.running, control.Reply{Final: true, Status: r.describe()}
	r.keeps, r.stopped = false, &plan{config: p.config, file: p.file, spare: p.spare}
	r.letGo(func() {
		if before != nil {
			before()
		}
		reply.Profile = r.finishPeriod()
	})
	if p.config.Rotate == 0 { // it may have come back from a dated name
		reply.Status.File = p.file.Path()
	}
	reply.Status.State, reply.Status.Problem = control.Finished, r.problem
	reply.Status.Guests, reply.Status.Period = 0, 0
	return reply
}

// finishPeriod writes the file for good. Guests lose nothing by that.
func (r *recorder) finishPeriod() (content []byte) {
	if p := r.running; p.config.Rotate != 0 {
		content = p.session.Cut(len(r.guests) > 0)
	} else {
		content = r.running.session.Snapshot(recording.Whole)
	}
	r.report(r.running.file.Finish(content))
	return content
}

// scope is what the agent's file covers.
func (r *recorder) scope() recording.Scope {
	if r.keeps && r.running.config.Rotate != 0 {
		return recording.Period
	}
	return recording.Whole
}

// report tells of a failed write once, and not at every checkpoint.
func (r *recorder) report(err error) {
	switch {
	case err == nil:
		r.problem = ""
	case err.Error() != r.problem:
		r.problem = err.Error()
		shim.Say("%v", err)
	}
}

func (r *recorder) discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped != nil && r.finished == nil {
		r.stopped.removeSpare()
	}
}

// dump gives a guest its own recording, and anyone else the one that stop would give.
func (r *recorder) dump(g *guest) (control.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch waiting := g.take(); {
	case waiting.Final:
		return waiting, nil
	case r.finished != nil && !r.guests[g]:
		return *r.finished, nil
	case r.running == nil:
		return control.Reply{}, errNotRecording
	case r.guests[g]: // a live view asks every second
		return control.Reply{Profile: r.running.session.Checkpoint(recording.Whole)}, nil
	}
	return control.Reply{Profile: r.running.session.Snapshot(r.scope()), Status: r.describe()}, nil
}

func (r *recorder) status() control.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil && r.finished != nil {
		return r.finished.Status
	}
	return r.describe()
}

func (r *recorder) describe() control.Status {
	p := r.running
	if p == nil {
		return control.Status{State: control.Idle}
	}
	s := control.Status{State: control.Recording, Options: p.text, Elapsed: p.session.Elapsed(), Guests: len(r.guests), Period: r.pace.period}
	if s.Missing = p.session.Missing(); r.keeps {
		s.File, s.Spare, s.Duration, s.Problem = p.file.Path(), p.spare, p.config.Duration, r.problem
	}
	return s
}

// exit writes the file, and returns the guests who have been offered their last profile.
func (r *recorder) exit() (guests map[*guest]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.exiting = true; r.running == nil {
		return nil
	}
	guests, r.guests = r.guests, nil
	last := control.Reply{Final: true}
	collect := func() {
		if len(guests) > 0 {
			last.Profile = r.running.session.Snapshot(recording.Whole)
		}
	}
	if r.keeps {
		last.Status = r.finishFile(collect).Status
	} else {
		r.letGo(collect)
	}
	for g := range guests {
		g.offer(last)
	}
	return guests
}

func (r *recorder) rest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil && !r.exiting {
		session.Rest()
	}
}
