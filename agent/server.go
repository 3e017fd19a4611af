package main

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"jprof/internal/injvm/api"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

// server answers the CLI on the control socket.
type server struct {
	recorder recorder
	listener *control.Listener
	identify sync.Once
	build    string
	attached atomic.Bool // the Java API may have been loaded before the agent
	counting sync.Map    // the guests that have a watch
}

// listen may come again, when something has deleted the socket.
func (s *server) listen(library string) error {
	if s.listener != nil && s.listener.Exists() {
		return nil
	}
	if s.listener != nil {
		s.listener.Close()
	}
	s.identify.Do(func() { s.build, _ = control.Build(library) }) // now, while the file is the one that is loaded
	listener, err := control.Listen()
	if s.listener = listener; err != nil {
		return err
	}
	shim.Go(func() {
		listener.Sweep()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			shim.Go(func() { s.serve(conn) })
		}
	})
	return nil
}

// close holds the JVM's exit up for a CLI that is reading its profile, but not for one that is stuck.
func (s *server) close() {
	if s.listener != nil {
		s.listener.Close()
	}
	guests := map[*guest]bool{}
	maps.Copy(guests, s.recorder.exit())
	s.finishCounts(guests)
	patience := time.After(2 * time.Second)
	for g := range guests {
		select {
		case <-g.gone:
		case <-patience:
			return
		}
	}
}

// guest is a connection. The recorder never waits for one.
type guest struct {
	updates chan control.Reply // holds only the latest
	gone    chan struct{}
	watch   *api.Watch
}

// offer and take need the recorder's lock.
func (g *guest) offer(reply control.Reply) {
	g.take()
	g.updates <- reply
}

func (g *guest) take() (waiting control.Reply) {
	select {
	case waiting = <-g.updates:
	default:
	}
	return waiting
}

func (s *server) serve(conn *control.Conn) {
	g := &guest{updates: make(chan control.Reply, 1), gone: make(chan struct{})}
	s.converse(conn, g)
	close(g.gone)
	_ = conn.Close()
	s.endCount(g)
	if !shim.Dead() {
		_, _ = s.recorder.leave(g, false)
		s.recorder.rest()
	}
}

func (s *server) converse(conn *control.Conn, g *guest) {
	requests := make(chan control.Request)
	shim.Go(func() {
		defer close(requests)
		for request, err := conn.NextRequest(); err == nil; request, err = conn.NextRequest() {
			select {
			case requests <- request:
			case <-g.gone:
				return
			}
		}
	})
	for {
		var reply control.Reply
		select {
		case reply = <-g.updates:
			if reply.Final {
				_ = conn.Reply(reply)
				return
			}
		case request, open := <-requests:
			if !open {
				return
			}
			var err error
			if reply, err = s.handle(request, g); err != nil {
				reply = control.Reply{Error: err.Error()}
			}
		}
		if conn.Reply(reply) != nil {
			return
		}
	}
}

func (s *server) handle(request control.Request, g *guest) (reply control.Reply, err error) {
	switch {
	case request.Protocol != control.Protocol || request.Build != "" && s.build != "" && request.Build != s.build:
		return reply, errors.New("another version of the agent is loaded, and a JVM cannot unload one; use the jprof that it came with, or restart the JVM")
	case shim.Dead():
		return reply, errFailed
	}
	if s.attached.Load() && (request.Command == control.Join || request.Command == control.Start) {
		shim.Go(api.Discover)
	}
	switch request.Command {
	case control.Count:
		return s.count(g, request.Options), nil
	case control.Join:
		return s.recorder.join(g, request.Options)
	case control.Leave:
		return s.recorder.leave(g, true)
	case control.Dump:
		return s.recorder.dump(g)
	case control.Stop:
		return s.recorder.stop()
	case control.Start:
		var p *plan
		if p, err = newPlan(request.Options, spareFile); err == nil {
			err = s.recorder.start(p)
		}
	case control.Discard:
		s.recorder.discard()
	case control.Ask:
	default:
		err = fmt.Errorf("the agent has no command %q", request.Command)
	}
	return control.Reply{Status: s.recorder.status()}, err
}
