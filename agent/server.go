package main

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"jprof/internal/injvm/api"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

// server answers the CLI on the control socket.
type server struct {
	recorder  recorder
	listener  *control.Listener
	readBuild sync.Once
	build     string
	attached  atomic.Bool // the Java API may have been loaded before the agent
	counting  sync.Map    // the clients that have a watch
}

// listen opens the socket, or opens it again if something has deleted it.
func (s *server) listen(library string) error {
	if s.listener != nil && s.listener.Exists() {
		return nil
	}
	if s.listener != nil {
		s.listener.Close()
	}
	s.readBuild.Do(func() { s.build, _ = control.Build(library) }) // now, while the file is the one that is loaded
	listener, err := control.Listen()
	s.listener = listener
	if err != nil {
		return err
	}
	shim.Go(func() {
		listener.RemoveStale()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			shim.Go(func() { s.serve(conn) })
		}
	})
	return nil
}

// client is a connection from the CLI. The recorder never waits for one.
type client struct {
	updates chan control.Reply // holds only the latest
	gone    chan struct{}
	watch   *api.Watch
}

// offer replaces any update that the client has not taken yet. Both offer and take need the recorder's lock.
func (c *client) offer(reply control.Reply) {
	c.take()
	c.updates <- reply
}

func (c *client) take() (waiting control.Reply) {
	select {
	case waiting = <-c.updates:
	default:
	}
	return waiting
}

func (s *server) serve(conn *control.Conn) {
	c := &client{updates: make(chan control.Reply, 1), gone: make(chan struct{})}
	s.answerRequests(conn, c)
	close(c.gone)
	_ = conn.Close()
	s.endCount(c)
	if !shim.Dead() {
		_, _ = s.recorder.leave(c, false)
		s.recorder.releaseMemory()
	}
}

func (s *server) answerRequests(conn *control.Conn, c *client) {
	requests := make(chan control.Request)
	shim.Go(func() {
		defer close(requests)
		for request, err := conn.NextRequest(); err == nil; request, err = conn.NextRequest() {
			select {
			case requests <- request:
			case <-c.gone:
				return
			}
		}
	})
	for {
		var reply control.Reply
		select {
		case reply = <-c.updates:
			if reply.Final {
				_ = conn.Reply(reply)
				return
			}
		case request, open := <-requests:
			if !open {
				return
			}
			var err error
			if reply, err = s.handle(request, c); err != nil {
				reply = control.Reply{Error: err.Error()}
			}
		}
		if conn.Reply(reply) != nil {
			return
		}
	}
}

func (s *server) handle(request control.Request, c *client) (reply control.Reply, err error) {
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
		return s.count(c, request.Options), nil
	case control.Join:
		return s.recorder.join(c, request.Options)
	case control.Leave:
		return s.recorder.leave(c, true)
	case control.Dump:
		return s.recorder.dump(c)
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
