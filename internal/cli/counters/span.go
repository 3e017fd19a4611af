package counters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"jprof/internal/shared/schema"
)

// Others stands for what the whole process counted and no thread did.
var Others = Thread{ID: -1, Name: schema.OtherThreads}

var (
	errNotFound   = errors.New("not found: the program had no such event")
	errNotCounted = errors.New("not counted: it never had a turn on the processor's counters; count fewer events at once")
)

// Span is the counts of a stretch of time.
type Span struct {
	Total          bool    // it is the whole count, and not one interval
	Start, Seconds float64 // Start is in seconds too, from the start of the count
	Counts         []Count
	Threads        []ThreadCounts // the largest first
}

// ThreadCounts has the events that can be told apart by thread.
type ThreadCounts struct {
	Thread
	Counts []Count
}

// Count is an event's value over a span. It has none if it has an Err.
type Count struct {
	Event
	Value   float64
	Counted float64 // the share of the time for which it was counted; below 1, Value is an estimate
	Note    string
	Seen    Levels // only in a total
}

// values has one thread's counts by their names in lower case.
type values map[string]Count

func (s *Session) span(from snapshot, total bool) Span {
	span := Span{Total: total, Start: from.time.Sub(s.origin.time).Seconds(), Seconds: s.latest.time.Sub(from.time).Seconds()}
	byThread := map[int]values{0: {}}
	for k, now := range s.latest.values {
		if byThread[k.thread] == nil {
			byThread[k.thread] = values{}
		}
		count := change(from.values[k], now)
		if total {
			count.Seen = now.Seen
		}
		byThread[k.thread][k.event] = count
	}
	whole := byThread[0]
	delete(byThread, 0)
	requests := s.expand()
	for _, r := range requests {
		span.Counts = append(span.Counts, whole.count(r, span.Seconds))
	}
	byThread[Others.ID] = remainder(whole, byThread)
	for id, v := range byThread {
		t := ThreadCounts{Thread: Thread{id, s.threads[id]}}
		if id == Others.ID {
			t.Thread = Others
		}
		for _, r := range requests {
			if v.has(r) {
				t.Counts = append(t.Counts, v.count(r, span.Seconds))
			}
		}
		active := slices.ContainsFunc(t.Counts, func(c Count) bool { return c.Value != 0 || errors.Is(c.Err, errNotCounted) })
		if active || total && id != Others.ID && len(t.Counts) > 0 {
			span.Threads = append(span.Threads, t)
		}
	}
	slices.SortFunc(span.Threads, func(a, b ThreadCounts) int {
		return cmp.Or(slices.CompareFunc(b.Counts, a.Counts, func(x, y Count) int { return cmp.Compare(x.Value, y.Value) }), a.ID-b.ID)
	})
	return span
}

// change scales a multiplexed event by the times of this very span, since its share may vary.
func change(before, now Reading) Count {
	c := Count{Event: now.Event, Note: now.Note, Counted: 1}
	enabled, running := float64(now.Enabled)-float64(before.Enabled), float64(now.Running)-float64(before.Running)
	switch {
	case now.Err != nil:
	case now.Instant:
		c.Value = now.Value
	case running >= enabled:
		c.Value = now.Value - before.Value
	case running <= 0:
		c.Err = errNotCounted
	default:
		c.Counted = running / enabled
		c.Value = (now.Value - before.Value) / c.Counted
		if c.Unit == "" {
			c.Value = math.Round(c.Value)
		}
	}
	return c.finite()
}

// remainder is what the threads leave of each total that is split among them.
func remainder(whole values, threads map[int]values) values {
	rest := values{}
	for _, v := range threads {
		for name, c := range v {
			r, ok := rest[name]
			if !ok {
				r = whole[name]
			}
			r.Value = max(r.Value-c.Value, 0)
			rest[name] = r
		}
	}
	maps.DeleteFunc(rest, func(_ string, c Count) bool { return c.Instant })
	return rest
}

// expand replaces each name with the events that have matched it.
func (s *Session) expand() (requests []request) {
	shown := map[string]bool{}
	for _, r := range s.requests {
		names := []string{r.name}
		if r.formula == nil && strings.Contains(r.name, "*") {
			if matches := slices.DeleteFunc(slices.Clone(s.events), func(e string) bool { return !Match(r.name, e) }); len(matches) > 0 {
				names = matches
			}
			// A component that had nothing at first has reported on the pattern itself.
			if len(names) > 1 {
				names = slices.DeleteFunc(names, func(e string) bool { return strings.EqualFold(e, r.name) })
			}
		}
		for _, r.name = range names {
			if lower := strings.ToLower(r.name); !shown[lower] {
				shown[lower], requests = true, append(requests, r)
			}
		}
	}
	return requests
}

func (v values) has(r request) bool {
	if r.formula == nil {
		_, ok := v[strings.ToLower(r.name)]
		return ok
	}
	for _, operand := range r.operands {
		if !v.has(operand) {
			return false
		}
	}
	return len(r.operands) > 0
}

func (v values) count(r request, seconds float64) Count {
	if r.formula == nil {
		if c, ok := v[strings.ToLower(r.name)]; ok {
			return c
		}
		return Count{Event: Event{Name: r.name, Err: errNotFound}}
	}
	c := Count{Event: Event{Name: r.name, Unit: r.unit}, Counted: 1}
	c.Value, c.Err = r.formula.Value(func(name string) (float64, error) {
		operand, isEvent := r.operands[name]
		if !isEvent {
			return seconds, nil
		}
		part := v.count(operand, seconds)
		if errors.Is(part.Err, errNotFound) {
			return 0, fmt.Errorf("%w as %s", errNotFound, part.Name)
		}
		c.Counted, c.Note = min(c.Counted, part.Counted), cmp.Or(c.Note, part.Note)
		return part.Value, part.Err
	})
	return c.finite()
}

func (c Count) finite() Count {
	if math.IsInf(c.Value, 0) || math.IsNaN(c.Value) {
		c.Value, c.Err = 0, fmt.Errorf("undefined: its value is %v", c.Value)
	}
	return c
}
