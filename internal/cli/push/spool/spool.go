// Package spool is a folder of rotated profiles that wait to be sent. All that it knows is on disk, so
// a pusher can be killed at any moment.
package spool

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"jprof/internal/cli/push/part"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/output"
)

// Options say how a folder is used.
type Options struct {
	Destination string // each has progress of its own
	Remove      bool   // a period's file, once it has arrived
	Private     bool   // the agent made the folder, which is removed once all in it has been sent
	Claim       string // lets the same pusher recognise a private folder after a restart
}

// Spool is one folder. It is safe for concurrent use.
type Spool struct {
	folder  *attach.Folder
	options Options

	mu         sync.Mutex
	ledger     *ledger
	waiting    map[string]*Period
	inProgress map[string]time.Time // periods in progress, and when to look at each again
	ended      map[string]bool      // recordings
	allEnded   bool
	changed    time.Time // the folder's own time at the last listing
	listed     time.Time
}

// Open takes ownership of the folder, and closes it if it fails.
func Open(folder *attach.Folder, o Options) (*Spool, error) {
	l, err := openLedger(folder, o)
	if err != nil {
		folder.Close()
		return nil, err
	}
	return &Spool{folder: folder, options: o, ledger: l, waiting: map[string]*Period{}, ended: map[string]bool{}}, nil
}

// End says that a recording will write no more, so that its period in progress is its last. "" is every recording.
func (s *Spool) End(recording string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended[recording], s.allEnded, s.listed = true, s.allEnded || recording == "", time.Time{}
}

// Is reports whether the spool reads this folder.
func (s *Spool) Is(folder *attach.Folder) bool {
	ours, err := s.folder.Stat()
	theirs, otherErr := folder.Stat()
	return err == nil && otherErr == nil && os.SameFile(ours, theirs)
}

// Waiting gives the periods that have not arrived. The final call also checks whether the JVM of
// each period in progress has died.
func (s *Spool) Waiting(isFinal bool) (periods []*Period, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A folder's time moves in ticks, so a change just after a listing may not show in it.
	const tick, longest = 50 * time.Millisecond, 10 * time.Second
	info, err := s.folder.Stat()
	if err == nil && (isFinal || !info.ModTime().Equal(s.changed) || s.listed.Sub(s.changed).Abs() < tick || time.Since(s.listed) > longest) {
		s.changed, s.listed = info.ModTime(), time.Now()
		err = s.list(isFinal)
	}
	return slices.Collect(maps.Values(s.waiting)), err
}

func (s *Spool) list(isFinal bool) error {
	names, err := s.folder.Names()
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New(s.folder.Path + " has been deleted")
	} else if err != nil {
		return err
	}
	positions, inProgress, known := s.ledger.positions, map[string]time.Time{}, 0
	for _, name := range names {
		position, isKnown := positions[name]
		if isKnown {
			known++
		}
		if position == done || s.waiting[name] != nil {
			continue
		}
		period := output.PeriodOf(name)
		if period.Recording == "" {
			continue
		}
		if period.Unfinished && !s.allEnded && !s.ended[period.Recording] {
			inProgress[name] = s.inProgress[name]
			if s.options.Private || time.Now().Before(inProgress[name]) && !isFinal {
				continue
			}
			var abandoned bool
			if abandoned, inProgress[name] = s.isAbandoned(name, isFinal); !abandoned {
				continue
			}
		}
		s.waiting[name] = &Period{Path: filepath.Join(s.folder.Path, name), Began: period.Began, Position: position, name: name, spool: s}
	}
	s.inProgress = inProgress
	if known < len(positions) { // the agent deletes the oldest
		present := make(map[string]bool, len(names))
		for _, name := range names {
			present[name] = true
		}
		maps.DeleteFunc(positions, func(name string, _ part.Position) bool { return !present[name] })
	}
	return nil
}

// Close closes the folder. It removes a private one whose recording has ended and has all been sent.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	names, err := s.folder.Names()
	isDone := err == nil && s.options.Private && len(s.ended) > 0 && !slices.ContainsFunc(names, output.IsPeriod)
	s.ledger.close(isDone)
	if isDone {
		for _, name := range names {
			if strings.HasPrefix(name, ".jprof-") { // a killed JVM may leave a temporary file
				_ = s.folder.Remove(name)
			}
		}
		s.folder.RemoveIfEmpty()
	}
	s.folder.Close()
}
