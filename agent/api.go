package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"jprof/internal/injvm/api"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

// programStarts serves Jprof.start. The next two serve Jprof.stop and Jprof.dump.
func (a *agent) programStarts(text string) error {
	defer a.recorder.releaseMemory()
	if a.recorder.status().State == control.Recording {
		return inCall("start", errors.New("a recording is running already; to leave the start to the program, give the agent the option "+control.ListenOnly))
	}
	p, err := newPlan(text, namedFile)
	if err == nil {
		err = a.recorder.start(p)
	}
	return inCall("start", err)
}

func (a *agent) programStops() error {
	defer a.recorder.releaseMemory()
	reply, err := a.recorder.stop()
	if err == nil && reply.Status.Problem != "" {
		err = errors.New(reply.Status.Problem)
	}
	return inCall("stop", err)
}

func (a *agent) programDumps(path string) error {
	reply, err := a.recorder.dump(&client{})
	if err == nil {
		err = writeFile(path, reply.Profile)
	}
	return inCall("dump", err)
}

func inCall(method string, err error) error {
	if errors.Is(err, errNotRecording) {
		err = errors.New("nothing is being recorded")
	}
	if err != nil {
		return fmt.Errorf("the program's call of Jprof.%s failed: %w", method, err)
	}
	return nil
}

// discoverLater looks for copies of the Java API once Agent_OnAttach has returned.
func discoverLater() {
	shim.Go(func() {
		time.Sleep(100 * time.Millisecond)
		api.Discover()
	})
}

// count answers control.Count.
func (s *server) count(c *client, patterns string) control.Reply {
	if c.watch == nil {
		c.watch = api.NewWatch(strings.Split(patterns, "\n"))
		s.counting.Store(c, nil)
	}
	if s.attached.Load() {
		api.Discover()
	}
	return control.Reply{Profile: c.watch.Read()}
}

func (s *server) endCount(c *client) {
	if _, counts := s.counting.LoadAndDelete(c); counts {
		c.watch.Close()
	}
}

// finishCounts offers the last values to the clients that are counting, and adds those to clients.
func (s *server) finishCounts(clients map[*client]bool) {
	for key := range s.counting.Range {
		c := key.(*client)
		select {
		case c.updates <- control.Reply{Final: true, Profile: c.watch.Read()}:
			clients[c] = true
		default: // it is recording too, and has its last profile
		}
	}
}

// lastValues writes the counters at exit, for control.CountInto.
type lastValues struct {
	folder, path string
	watch        *api.Watch
}

func (l *lastValues) begin() error {
	text, err := os.ReadFile(filepath.Join(l.folder, control.PatternsFile))
	if errors.Is(err, os.ErrNotExist) { // the JVM has outlived jprof stat
		return nil
	} else if err != nil {
		return err
	}
	name, err := control.OwnSocketName()
	if err != nil {
		return err
	}
	l.watch, l.path = api.NewWatch(strings.Split(string(text), "\n")), filepath.Join(l.folder, name)
	return os.WriteFile(l.path, nil, 0o600)
}

func (l *lastValues) end() {
	if l.watch == nil {
		return
	}
	_ = writeFile(l.path, append([]byte{'\n'}, l.watch.Read()...)) // it fails if jprof stat has gone
}
