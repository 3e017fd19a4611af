package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"jprof/internal/api"
	"jprof/internal/control"
	"jprof/internal/output"
	"jprof/internal/shim"
)

// programStarts serves Jprof.start, as the next two serve stop and dump.
func (a *agent) programStarts(text string) error {
	defer a.recorder.rest()
	if a.recorder.status().State == control.Recording {
		return errors.New("Jprof.start: a recording is running already; to leave the start to the program, give the agent the option " + control.ListenOnly)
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
		return fmt.Errorf("Jprof.%s: %w", method, err)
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
func (s *server) count(g *guest, patterns string) (reply control.Reply, err error) {
	if g.watch == nil {
		g.watch = api.NewWatch(strings.Split(patterns, "\n"))
	}
	if s.attached.Load() {
		api.Discover()
	}
	reply.Profile, err = g.watch.Read()
	return reply, err
}

// lastValues serves control.CountInto.
type lastValues struct {
	folder, path string
	patterns     []string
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
	l.patterns, l.path = strings.Split(string(text), "\n"), filepath.Join(l.folder, name)
	l.watch = api.NewWatch(l.patterns)
	return os.WriteFile(l.path, nil, 0o600)
}

// end removes the file if there are no values, since an empty one is that of a JVM that was killed.
func (l *lastValues) end() {
	if l.watch == nil {
		return
	}
	values, err := l.watch.Read()
	if err != nil {
		for _, pattern := range l.patterns {
			values = control.AppendProblem(values, pattern, err)
		}
	}
	if len(values) == 0 {
		_ = os.Remove(l.path)
	} else if file, err := output.New(l.path); err == nil { // or else jprof stat has gone
		_ = file.Write(output.Bytes(values))
	}
}
