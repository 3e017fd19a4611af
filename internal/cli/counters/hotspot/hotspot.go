// Package hotspot is the component "jvm": the counters that HotSpot keeps for jstat. Reading them does not
// touch the JVM.
package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/proc"
	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/hsperfdata"
	"jprof/internal/cli/target/scratch"
)

// Component reads the counters of a live JVM, or adds up those of a command's JVMs.
type Component struct{ counters.Polled }

// New makes the component.
func New() Component {
	return Component{counters.Polled{Prefix: "jvm", Period: 250 * time.Millisecond, Usual: usual(), Source: newSource}}
}

// List gives, without a JVM, the events that every JVM has.
func (c Component) List(pid int) []counters.Event {
	if pid != 0 {
		return c.Polled.List(pid)
	}
	events := usual()
	for i := range events {
		events[i].Name = c.Prefix + counters.Separator + events[i].Name
	}
	return events
}

type source struct {
	saved *scratch.Folder  // where each JVM of a command saves its counters as it ends
	files map[int]*os.File // of the JVMs that have been found
	data  map[int]hsperfdata.Data
	err   error // why there is none
}

var errNoJVM = errors.New("not found: the command has run no JVM that keeps counters")

func newSource(target *counters.Target) (_ counters.Source, err error) {
	s := &source{files: map[int]*os.File{}, data: map[int]hsperfdata.Data{}, err: errNoJVM}
	if target.PID != 0 {
		if err := s.find(target.PID); err != nil {
			s.err = fmt.Errorf("missing: %w", err)
		}
		return s, nil
	}
	if s.saved, err = scratch.New("jprof-stat-"); err != nil {
		return nil, err
	}
	// A JVM may come and go between two polls.
	target.JavaOptions = append(target.JavaOptions, "-XX:PerfDataSaveFile="+strings.ReplaceAll(s.saved.Path, "%", "%%")+"/%p")
	return s, nil
}

func (s *source) find(pid int) error {
	p, err := attach.Inspect(pid)
	if err != nil {
		return err
	}
	file, err := p.OpenCounters()
	if err == nil {
		s.files[pid] = file
	}
	return err
}

func (s *source) Poll(root int) ([]counters.Reading, error) {
	if s.saved != nil {
		for _, pid := range proc.Tree(root) {
			if _, known := s.data[pid]; !known && s.files[pid] == nil {
				_ = s.find(pid) // most are no JVMs, or not yet
			}
		}
	}
	for pid, file := range s.files {
		alive := proc.Alive(pid)
		s.read(pid, file)
		if !alive {
			_ = file.Close()
			delete(s.files, pid)
		}
	}
	if s.saved != nil {
		s.readSaved()
	}
	if len(s.data) == 0 {
		return nil, s.err
	}
	return readings(slices.Collect(maps.Values(s.data))), nil
}

func (s *source) readSaved() {
	entries, _ := os.ReadDir(s.saved.Path)
	for _, entry := range entries {
		path := filepath.Join(s.saved.Path, entry.Name())
		pid, _ := strconv.Atoi(entry.Name())
		if file, err := s.saved.Open(entry.Name()); err == nil {
			if s.read(pid, file) {
				_ = os.Remove(path)
			}
			_ = file.Close()
		}
	}
}

// read keeps the last values if the file is being written.
func (s *source) read(pid int, file *os.File) bool {
	content, readErr := io.ReadAll(io.NewSectionReader(file, 0, hsperfdata.MaxSize))
	data, err := hsperfdata.Parse(content)
	err = cmp.Or(readErr, err)
	if err != nil {
		s.err = fmt.Errorf("cannot read the JVM's counters: %w", err)
		return false
	}
	s.data[pid] = data
	return true
}

func (s *source) Close() {
	for _, file := range s.files {
		_ = file.Close()
	}
	if s.saved != nil {
		s.saved.Remove()
	}
}
