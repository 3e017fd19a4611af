package counters

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Session counts a mix of events on one target.
type Session struct {
	requests []request
	sets     []Set
	live     bool

	events  []string // every name that has been read, in the order first seen
	threads map[int]string

	origin, previous, latest snapshot
}

type snapshot struct {
	time   time.Time
	values map[key]Reading
}

// Open prepares to count the events of some lists. A command must be launched from the thread that
// called Open, and no other command may be: perf events pass to that thread's children.
func (c Components) Open(lists []string, target *Target) (*Session, error) {
	p, err := c.plan(lists)
	if err != nil {
		return nil, err
	}
	s := &Session{requests: p.requests, live: target.PID != 0, threads: map[int]string{}}
	// The first component, that of perf events, opens last, because the others may run programs.
	for _, component := range slices.Backward(c) {
		if names := p.names[component.Name()]; len(names) > 0 {
			set, err := component.Open(names, target)
			if err != nil {
				s.Close()
				return nil, err
			}
			s.sets = slices.Insert(s.sets, 0, set)
		}
	}
	s.latest = snapshot{time.Now(), map[key]Reading{}}
	return s, nil
}

// Start begins the count.
func (s *Session) Start(pid int) {
	for _, set := range s.sets {
		set.Start(pid)
	}
	// Opening takes a while on many threads. What happens meanwhile is outside the time that is reported.
	if s.live {
		s.Read(false)
	}
	s.origin, s.previous = s.latest, s.latest
}

// Read takes the values. After the target's end, last must be set.
func (s *Session) Read(last bool) {
	s.previous = s.latest
	s.latest = snapshot{time.Now(), maps.Clone(s.latest.values)}
	for _, set := range s.sets {
		for _, r := range set.Read(last) {
			k := r.key()
			if _, seen := s.latest.values[k]; !seen && k.thread == 0 {
				s.events = append(s.events, r.Name)
			}
			if k.thread != 0 {
				s.threads[k.thread] = r.Thread.Name
			}
			s.latest.values[k] = r
		}
	}
}

// AllFailed reports whether every event has failed already, so that waiting would bring nothing.
func (s *Session) AllFailed() bool {
	var failed func(request) bool
	failed = func(r request) bool {
		return s.latest.values[key{strings.ToLower(r.name), 0}].Err != nil || slices.ContainsFunc(slices.Collect(maps.Values(r.operands)), failed)
	}
	return !slices.ContainsFunc(s.requests, func(r request) bool { return !failed(r) })
}

// Run reports after each interval, and reports the total when ended is closed or the duration is
// over. Either length may be 0 for none.
func (s *Session) Run(interval, duration time.Duration, ended <-chan struct{}, report func(Span) error) (total Span, err error) {
	for last := false; !last; {
		// Deadlines are counted from the start, so intervals do not drift; one that is missed is skipped.
		deadline := cmp.Or(duration, math.MaxInt64)
		if interval > 0 {
			deadline = min(deadline, time.Since(s.origin.time).Truncate(interval)+interval)
		}
		select {
		case <-ended:
			last = true
		case <-time.After(deadline - time.Since(s.origin.time)):
			last = deadline == duration
		}
		s.Read(last)
		if interval > 0 {
			if err := report(s.Interval()); err != nil {
				return total, err
			}
		}
	}
	total = s.Total()
	return total, report(total)
}

// Interval is what happened between the last two reads.
func (s *Session) Interval() Span { return s.span(s.previous, false) }

// Total is what happened up to the last read.
func (s *Session) Total() Span { return s.span(s.origin, true) }

// Close frees the counters.
func (s *Session) Close() {
	for _, set := range s.sets {
		set.Close()
	}
}
