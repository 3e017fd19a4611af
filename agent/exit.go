package main

import (
	"errors"
	"maps"
	"time"

	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

// vmDying ends everything, while the JVM still works.
func (a *agent) vmDying() {
	if a.listener != nil {
		a.listener.Close()
	}
	a.last.end()
	clients := map[*client]bool{}
	maps.Copy(clients, a.recorder.exit())
	a.finishCounts(clients)
	// Exit waits for a CLI that is reading its profile, but not for one that is stuck.
	timeout := time.After(2 * time.Second)
	if err := a.recorder.awaitWrites(); errors.Is(err, errHangs) { // the writer has printed any other
		shim.Say("%v", err)
	}
	for c := range clients {
		select {
		case <-c.gone:
		case <-timeout:
			return
		}
	}
}

// processExiting handles a call of exit that the JVM has not announced. As a rule that comes from native
// code, and the JVM works. But the JVM also exits like this when it is in trouble, and then a call into
// it may never return. So a checkpoint, which needs no such call, comes first.
func (a *agent) processExiting() {
	stopped := a.recorder.checkpointNow()
	done := make(chan struct{})
	shim.Go(func() {
		defer close(done)
		a.vmDying()
	})
	select {
	case <-stopped:
		<-done
	case <-done:
	case <-time.After(2 * time.Second):
		_ = a.recorder.awaitWrites()
	}
}

// checkpointNow returns a channel that is closed when the sampling has stopped, or nil if there is none.
func (r *recorder) checkpointNow() <-chan struct{} {
	r.mu.Lock()
	p, ended := r.running, r.ended
	r.mu.Unlock()
	if p == nil {
		return nil
	}
	r.checkpoint(p)
	return ended
}

// awaitWrites waits for the file of the latest recording that had one. It does without the recorder's lock.
func (r *recorder) awaitWrites() error {
	if w := r.writer.Load(); w != nil {
		return w.waitOrRetry()
	}
	return nil
}

// exit ends the recording, and returns the clients that have been offered their last profile.
func (r *recorder) exit() map[*client]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exiting = true
	if r.running == nil {
		return nil
	}
	clients := r.clients
	r.clients = nil
	last := control.Reply{Final: true}
	collect := func() {
		if len(clients) > 0 {
			last.Profile = r.running.session.Snapshot(recording.Whole)
		}
	}
	if r.toFile {
		r.finishFile(collect)
		last.Status = r.last.reply.Status
	} else {
		r.consumerLeft(collect)
	}
	for c := range clients {
		c.offer(last)
	}
	return clients
}
