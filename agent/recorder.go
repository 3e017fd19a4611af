package main

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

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

// recorder runs the JVM's one recording for its consumers: a file that the agent writes, and clients on
// the socket. Sampling ends when the last of them has gone.
type recorder struct {
	sinceLaunch bool                   // the agent came with -agentpath
	writer      atomic.Pointer[writer] // of the latest recording that had a file

	mu          sync.Mutex // never held while waiting for a client or for the output's file system
	running     *plan
	ended       chan struct{} // closed when running's sampling has stopped
	toFile      bool          // running's file is among the consumers
	clients     map[*client]bool
	pace        pace
	last        *finishedFile
	uncollected bool // last ended by its duration, and waits for stop
	exiting     bool
}

// finishedFile is a recording whose file has its final content, which may not be written yet.
type finishedFile struct {
	plan  plan // without the session
	reply control.Reply
}

// await gives the reply once the file is written, or has failed to be.
func (f finishedFile) await() control.Reply {
	if err := f.plan.file.waitOrRetry(); err != nil {
		f.reply.Status.Problem = err.Error()
	}
	if f.plan.config.Rotate == 0 { // it may have come back from a dated name
		f.reply.Status.File = f.plan.file.Path()
	}
	return f.reply
}

// start begins a recording that is kept in a file.
func (r *recorder) start(p *plan) error {
	r.mu.Lock()
	if r.uncollected { // the last chance to write its file
		r.awaitLast()
	}
	err := r.begin(p)
	r.mu.Unlock()
	if err != nil {
		p.removeSpare()
	}
	return err
}

func (r *recorder) begin(p *plan) error {
	switch {
	case r.exiting:
		return errExiting
	case r.toFile:
		return errors.New("it is recording already; end that with jprof stop")
	case r.running != nil:
		return errors.New("jprof attach or jprof top is recording it; try again when that has ended")
	}
	p.session.TuneRuntime()
	if err := p.session.Start(!r.sinceLaunch); err != nil {
		return err
	}
	ended := make(chan struct{})
	r.running, r.ended, r.toFile, r.clients, r.pace = p, ended, p.file != nil, map[*client]bool{}, newPace()
	if r.toFile {
		r.writer.Store(p.file)
		r.markCollected()
	}
	shim.Go(func() { r.keepCurrent(p, ended) })
	return nil
}

// markCollected drops the last file's profile from memory.
func (r *recorder) markCollected() {
	r.uncollected = false
	if r.last != nil {
		r.last = &finishedFile{plan: r.last.plan}
	}
}

// join makes c a consumer. If a recording is running, the reply has what came before c.
func (r *recorder) join(c *client, text string) (reply control.Reply, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.running == nil:
		var p *plan
		if p, err = newPlan(text, noFile); err == nil {
			err = r.begin(p)
		}
	case r.running.canShare(text):
		reply.Profile = r.running.session.Baseline()
	default:
		err = fmt.Errorf("it is recording already, with other options (%s); give none, to share that recording", cmp.Or(r.running.text, "the defaults"))
	}
	if err == nil {
		r.clients[c] = true
		reply.Status = r.describe()
	}
	return reply, err
}

// leave makes a profile only for a client that is still there to take it.
func (r *recorder) leave(c *client, wantsProfile bool) (control.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reply := c.take()
	if reply.Final { // the JVM's exit came first
		return reply, nil
	}
	if !r.clients[c] {
		return reply, errNotRecording
	}
	reply = control.Reply{Final: true, Status: r.describe()}
	delete(r.clients, c)
	r.consumerLeft(func() {
		if wantsProfile {
			reply.Profile = r.running.session.Snapshot(recording.Whole)
		}
	})
	return reply, nil
}

// consumerLeft runs collect. If no consumer remains, it stops the sampling first, and then drops the recording.
func (r *recorder) consumerLeft(collect func()) {
	if r.toFile || len(r.clients) > 0 {
		collect()
		return
	}
	r.running.session.Stop()
	close(r.ended)
	collect()
	r.running = nil
}

// stop ends the recording that is kept in a file, or hands over one that has ended by itself.
func (r *recorder) stop() (control.Reply, error) {
	finished, err := r.collectFile()
	if err != nil {
		return control.Reply{}, err
	}
	return finished.await(), nil
}

func (r *recorder) collectFile() (*finishedFile, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.toFile:
		r.finishFile(nil)
	case r.uncollected:
	case r.running != nil:
		return nil, errors.New("its recording belongs to jprof attach or jprof top; end it there")
	default:
		return nil, errNotRecording
	}
	finished := r.last
	r.markCollected()
	return finished, nil
}

// finishFile sets r.last. It calls before, if there is one, when sampling has ended and the last period has not.
func (r *recorder) finishFile(before func()) {
	f := &finishedFile{*r.running, control.Reply{Final: true, Status: r.describe()}}
	f.plan.session = nil
	r.toFile = false
	r.consumerLeft(func() {
		if before != nil {
			before()
		}
		f.reply.Profile = r.finishPeriod()
	})
	status := &f.reply.Status
	status.State, status.Problem, status.Clients, status.Period = control.Finished, "", 0, 0
	r.last = f
}

// finishPeriod gives the file its final content. Clients lose nothing by that.
func (r *recorder) finishPeriod() (content []byte) {
	p := r.running
	if p.config.Rotate != 0 {
		content = p.session.Cut(len(r.clients) > 0)
	} else {
		content = p.session.Snapshot(recording.Whole)
	}
	p.file.finish(content)
	return content
}

// extent is what the agent's file covers.
func (r *recorder) extent() recording.Extent {
	if r.toFile && r.running.config.Rotate != 0 {
		return recording.Period
	}
	return recording.Whole
}

// discard removes the spare file of a recording that has been collected.
func (r *recorder) discard() {
	r.mu.Lock()
	last, uncollected := r.last, r.uncollected
	r.mu.Unlock()
	if last != nil && !uncollected && last.plan.spare {
		r.writer.CompareAndSwap(last.plan.file, nil) // exit must not try to write it again
		last.plan.removeSpare()
	}
}

// dump gives a client its own recording, and anyone else the one that stop would give.
func (r *recorder) dump(c *client) (control.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch waiting := c.take(); {
	case waiting.Final:
		return waiting, nil
	case r.uncollected && !r.clients[c]:
		return r.awaitLast(), nil
	case r.running == nil:
		return control.Reply{}, errNotRecording
	case r.clients[c]: // a live view asks every second
		return control.Reply{Profile: r.running.session.Baseline()}, nil
	}
	return control.Reply{Profile: r.running.session.Snapshot(r.extent()), Status: r.describe()}, nil
}

// awaitLast releases the lock while it waits.
func (r *recorder) awaitLast() control.Reply {
	last := r.last
	r.mu.Unlock()
	defer r.mu.Lock()
	return last.await()
}

func (r *recorder) status() control.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil && r.uncollected {
		return r.awaitLast().Status
	}
	return r.describe()
}

func (r *recorder) describe() control.Status {
	p := r.running
	if p == nil {
		return control.Status{State: control.Idle}
	}
	s := control.Status{
		State: control.Recording, Options: p.text, Elapsed: p.session.Elapsed(), Clients: len(r.clients), Period: r.pace.period,
		Missing: p.session.Missing(),
	}
	if r.toFile {
		s.File, s.Spare, s.Duration = p.file.Path(), p.spare, p.config.Duration
		if err := p.file.problem(); err != nil {
			s.Problem = err.Error()
		}
	}
	return s
}

// releaseMemory returns the agent's memory to the kernel if nothing is being recorded.
func (r *recorder) releaseMemory() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil && !r.exiting {
		session.ReleaseMemory()
	}
}
