package counters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrEnded is a Source's error for a process that has ended. Its earlier values stay valid.
var ErrEnded = errors.New("not found: the program ended before it could be read")

// Polled is a Component that reads its values from a file or a program. It polls between two reads too: a
// counter may wrap, a level has a mean and a peak, and a process's files in /proc vanish when it ends.
type Polled struct {
	Prefix string
	Period time.Duration
	// Usual is what List gives, with the reason, when the source has nothing. Names may be patterns.
	Usual []Event
	// Source prepares to poll a target.
	Source func(*Target) (Source, error)
}

// Source gives running totals from an arbitrary origin, and levels, under names without the
// component's prefix. Its methods are never called concurrently.
type Source interface {
	// Poll gets 0 until a command has been launched.
	Poll(pid int) ([]Reading, error)
	Close()
}

// PollFunc is a Source that holds nothing.
type PollFunc func(pid int) ([]Reading, error)

// Poll calls f.
func (f PollFunc) Poll(pid int) ([]Reading, error) { return f(pid) }

// Close does nothing.
func (PollFunc) Close() {}

// Name implements Component.
func (p Polled) Name() string { return p.Prefix }

// List implements Component. Without a JVM it polls this process.
func (p Polled) List(pid int) (events []Event) {
	pid = cmp.Or(pid, os.Getpid())
	var readings []Reading
	source, err := p.Source(&Target{PID: pid})
	if err == nil {
		defer source.Close()
		readings, err = source.Poll(pid)
	}
	if err != nil {
		for _, e := range p.Usual {
			e.Err = err
			readings = append(readings, Reading{Event: e})
		}
	}
	for _, r := range readings {
		r.Name = p.Prefix + Separator + r.Name
		events = append(events, r.Event)
	}
	return events
}

// Open implements Component. It takes the first poll, from which running totals count.
func (p Polled) Open(names []string, target *Target) (Set, error) {
	source, err := p.Source(target)
	if err != nil {
		return nil, err
	}
	s := &poller{Polled: p, names: names, source: source, pid: target.PID, index: map[key]int{}, first: map[key]float64{}, stop: make(chan struct{})}
	s.poll()
	for _, r := range s.latest {
		if !r.Instant {
			s.first[r.key()] = r.Value
		}
	}
	for _, name := range names {
		if !s.knows(name) {
			source.Close()
			return nil, fmt.Errorf("unknown event %q; jprof events %s lists them", name, p.Prefix)
		}
	}
	return s, nil
}

// A poll that is slow, as at a thousand threads, is followed by a longer pause.
const pauseFactor, longestPause = 10, 2 * time.Second

type poller struct {
	Polled
	names   []string
	source  Source
	stop    chan struct{}
	polling sync.WaitGroup

	mu     sync.Mutex
	pid    int
	polled time.Time // zero before Start
	found  time.Time // when a poll last succeeded
	latest []Reading
	index  map[key]int // in latest
	first  map[key]float64
	err    error // of the last poll
}

// knows reports whether a name is one of the source's, or may be, if the source has nothing yet.
func (s *poller) knows(name string) bool {
	if s.err == nil {
		return slices.ContainsFunc(s.latest, func(r Reading) bool { return Match(name, r.Name) })
	}
	_, name, _ = strings.Cut(name, Separator)
	return slices.ContainsFunc(s.Usual, func(e Event) bool { return Match(name, e.Name) || Match(e.Name, name) })
}

func (s *poller) Start(pid int) {
	s.pid, s.polled = pid, time.Now()
	s.polling.Go(func() {
		// Early polls come sooner, for a command that does not last.
		for pause, rest := time.Duration(0), time.Duration(0); ; pause = min(max(2*pause, s.Period/16), s.Period) {
			select {
			case <-s.stop:
				return
			case <-time.After(max(pause, min(rest, longestPause))):
				s.mu.Lock()
				start := time.Now()
				s.poll()
				rest = pauseFactor * time.Since(start)
				s.mu.Unlock()
			}
		}
	})
}

func (s *poller) poll() {
	var readings []Reading
	readings, s.err = s.source.Poll(s.pid)
	if s.err == nil {
		s.found = time.Now()
	}
	var seconds float64
	if now := time.Now(); !s.polled.IsZero() {
		seconds, s.polled = now.Sub(s.polled).Seconds(), now
	}
	for _, r := range readings {
		r.Name = s.Prefix + Separator + r.Name
		if !MatchAny(s.names, r.Name) {
			continue
		}
		i, ok := s.index[r.key()]
		if !ok {
			i, s.index[r.key()], s.latest = len(s.latest), len(s.latest), append(s.latest, Reading{Seen: Levels{Peak: math.Inf(-1)}})
		}
		r.Seen = s.latest[i].Seen
		if r.Instant && r.Err == nil && seconds > 0 {
			r.Seen = Levels{r.Seen.Seconds + seconds, r.Seen.Area + seconds*r.Value, max(r.Seen.Peak, r.Value)}
		}
		s.latest[i] = r
	}
}

func (s *poller) Read(bool) []Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.poll()
	readings := slices.Clone(s.latest)
	for i := range readings {
		r := &readings[i]
		r.Value -= s.first[r.key()]
		if errors.Is(s.err, ErrEnded) {
			r.Note = fmt.Sprintf("as last seen, %v earlier", time.Since(s.found).Round(time.Millisecond))
		} else if s.err != nil {
			r.Err = s.err
		}
	}
	if len(readings) == 0 && s.err != nil {
		for _, name := range s.names {
			readings = append(readings, Reading{Event: Event{Name: name, Err: s.err}})
		}
	}
	return readings
}

func (s *poller) Close() {
	close(s.stop)
	s.polling.Wait()
	s.source.Close()
}
