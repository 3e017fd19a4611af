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
	"jprof/internal/shared/output"
)

// programStarts serves Jprof.start, as the next two serve stop and dump.
func (a *agent) programStarts(text string) error {
	defer a.recorder.rest()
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
	defer a.recorder.rest()
	reply, err := a.recorder.stop()
	if err == nil && reply.Status.Problem != "" {
		err = errors.New(reply.Status.Problem)
	}
	return inCall("stop", err)
}

func (a *agent) programDumps(path string) error {
	file, err := output.New(path)
	var reply control.Reply
	if err == nil {
		reply, err = a.recorder.dump(&guest{})
	}
	if err == nil {
		err = file.Write(output.Bytes(reply.Profile))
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

// discoverLater is for a recording that begins inside Agent_OnAttach, which has to return first.
func discoverLater() {
	shim.Go(func() {
		time.Sleep(100 * time.Millisecond)
		api.Discover()
	})
}

// count answers control.Count.
func (s *server) count(g *guest, patterns string) control.Reply {
	if g.watch == nil {
		g.watch = api.NewWatch(strings.Split(patterns, "\n"))
		s.counting.Store(g, nil)
	}
	if s.attached.Load() {
		api.Discover()
	}
	return control.Reply{Profile: g.watch.Read()}
}

func (s *server) endCount(g *guest) {
	if _, counts := s.counting.LoadAndDelete(g); counts {
		g.watch.Close()
	}
}

// finishCounts offers the last values to those who are counting, and adds them to guests.
func (s *server) finishCounts(guests map[*guest]bool) {
	for key := range s.counting.Range {
		g := key.(*guest)
		select {
		case g.updates <- control.Reply{Final: true, Profile: g.watch.Read()}:
			guests[g] = true
		default: // it is recording too, and has its last profile
		}
	}
}

// lastValues serves control.CountInto.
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
	if file, err := output.New(l.path); err == nil { // or else jprof stat has gone
		_ = file.Write(output.Bytes(append([]byte{'\n'}, l.watch.Read()...)))
	}
}
