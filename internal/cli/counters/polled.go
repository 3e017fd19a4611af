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

// ErrEnded is what a Source says of a process that is not there. Its earlier values stand.
var ErrEnded = errors.New("not found: the program ended before it could be read")

// Polled is a Component whose values lie somewhere to be looked at. It looks between two reads too:
// a counter may wrap, a level has a mean and a peak, and a process takes its files with it.
type Polled struct {
	Prefix string
	Period time.Duration
	// Usual is what List gives, with the reason, when the source has nothing. Names may be patterns.
	Usual []Event
	// Source prepares to look at a target.
	Source func(*Target) (Source, error)
}

// Source gives values that count from any moment, under names without the component's prefix.
// Its methods are never called concurrently.
type Source interface {
	// Look gets 0 until a command has been launched.
	Look(pid int) ([]Reading, error)
	Close()
}

// LookFunc is a Source that holds nothing.
type LookFunc func(pid int) ([]Reading, error)

// Look calls f.
func (f LookFunc) Look(pid int) ([]Reading, error) { return f(pid) }

// Close does nothing.
func (LookFunc) Close() {}

// Name implements Component.
func (p Polled) Name() string { return p.Prefix }

// List implements Component. Without a JVM it looks at this process.
func (p Polled) List(pid int) (events []Event) {
	pid = cmp.Or(pid, os.Getpid())
	var readings []Reading
	source, err := p.Source(&Target{PID: pid})
	if err == nil {
		defer source.Close()
		readings, err = source.Look(pid)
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

// Open implements Component. It takes the first look, from which running totals count.
func (p Polled) Open(names []string, target *Target) (Set, error) {
	source, err := p.Source(target)
	if err != nil {
		return nil, err
	}
	s := &poller{Polled: p, names: names, source: source, pid: target.PID, index: map[key]int{}, first: map[key]float64{}, stop: make(chan struct{})}
	s.look()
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

// A look that is slow, as at a thousand threads, is followed by a longer rest.
const restShare, longestRest = 10, 2 * time.Second

type poller struct {
	Polled
	names   []string
	source  Source
	stop    chan struct{}
	polling sync.WaitGroup

	mu     sync.Mutex
	pid    int
	looked time.Time // zero before Start
	found  time.Time // when a look last succeeded
	latest []Reading
	index  map[key]int // in latest
	first  map[key]float64
	err    error // of the last look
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
	s.pid, s.looked = pid, time.Now()
	s.polling.Go(func() {
		// Early looks come sooner, for a command that does not last.
		for pause, rest := time.Duration(0), time.Duration(0); ; pause = min(max(2*pause, s.Period/16), s.Period) {
			select {
			case <-s.stop:
				return
			case <-time.After(max(pause, min(rest, longestRest))):
				s.mu.Lock()
				start := time.Now()
				s.look()
				rest = restShare * time.Since(start)
				s.mu.Unlock()
			}
		}
	})
}

func (s *poller) look() {
	var readings []Reading
	readings, s.err = s.source.Look(s.pid)
	if s.err == nil {
		s.found = time.Now()
	}
	var seconds float64
	if now := time.Now(); !s.looked.IsZero() {
		seconds, s.looked = now.Sub(s.looked).Seconds(), now
	}
	for _, r := range readings {
		if r.Name = s.Prefix + Separator + r.Name; !MatchAny(s.names, r.Name) {
			continue
		}
		i, ok := s.index[r.key()]
		if !ok {
			i, s.index[r.key()], s.latest = len(s.latest), len(s.latest), append(s.latest, Reading{Seen: Levels{Peak: math.Inf(-1)}})
		}
		if r.Seen = s.latest[i].Seen; r.Instant && r.Err == nil && seconds > 0 {
			r.Seen = Levels{r.Seen.Seconds + seconds, r.Seen.Area + seconds*r.Value, max(r.Seen.Peak, r.Value)}
		}
		s.latest[i] = r
	}
}

func (s *poller) Read(bool) []Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.look()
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
