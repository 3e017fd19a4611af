package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/push/part"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// Limits are lower than a report's, because a pusher runs unattended and reads several files at once.
var Limits = load.Limits{Bytes: 256 << 20, Records: 8_000_000, SampleTypes: 256}

// Period is one file. One goroutine at a time may use it.
type Period struct {
	Path     string
	Began    string        // sorts by time
	Position part.Position // up to which the server has it

	name  string
	spool *Spool // nil for a file that the user has named
}

// File is a profile outside any spool. It is never removed, and its progress is not kept.
func File(path string) *Period { return &Period{Path: path} }

// Read gives the file. The agent may have deleted it, to stay within its option "keep".
func (p *Period) Read() (_ []byte, err error) {
	var file *os.File
	if p.spool == nil {
		file, err = os.Open(p.Path)
	} else {
		file, err = p.spool.folder.Open(p.name, os.O_RDONLY)
	}
	if err != nil {
		return nil, err
	}
	data, err := load.Contents(file, Limits.Bytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", p.Path, err)
	}
	return data, nil
}

// Advance records that the server has acknowledged the parts up to a position.
func (p *Period) Advance(position part.Position) error {
	p.Position = position
	s := p.spool
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger.set(p.name, position)
}

// Finish takes the period off the list. The file of one that has not arrived whole always stays.
func (p *Period) Finish(arrived bool) (err error) {
	s := p.spool
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, p.name)
	if arrived && s.options.Remove {
		if err = s.folder.Remove(p.name); err == nil || errors.Is(err, fs.ErrNotExist) {
			delete(s.ledger.positions, p.name)
			return nil
		}
	}
	return errors.Join(err, s.ledger.set(p.name, done))
}

// isAbandoned reports whether the JVM of a period in progress has died, or else when to look again.
// The agent rewrites the file every few seconds. That is the only sign of a JVM that we cannot see.
func (s *Spool) isAbandoned(name string, isFinal bool) (bool, time.Time) {
	const checkpointGap, longestPause = 6 * time.Second, time.Minute
	file, err := s.folder.Open(name, os.O_RDONLY)
	again := time.Now().Add(checkpointGap)
	if err != nil {
		return false, again
	}
	info, err := file.Stat()
	if err != nil || time.Since(info.ModTime()) < checkpointGap && !isFinal {
		_ = file.Close()
		return false, again
	}
	data, _ := load.Contents(file, Limits.Bytes)
	isStale := time.Since(info.ModTime()) > longestPause
	p, err := Limits.Parse(data)
	if err != nil {
		return isStale, again
	}
	pid, _ := strconv.Atoi(model.Comment(p.Comments, "pid"))
	space := model.Comment(p.Comments, "pid-space")
	return (isStale || space == control.OwnSpace()) && !attach.MayRun(space, pid, info.ModTime()), again
}
