// Package perf is the component of the kernel's perf events.
package perf

import (
	"errors"
	"fmt"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
)

// Component counts hardware, cache, raw and software events, tracepoints, and the events of sysfs.
type Component struct{ perfevent.Machine }

// Name implements counters.Component.
func (Component) Name() string { return "perf" }

// Canonical implements counters.Aliased.
func (c Component) Canonical(name string) (names []string, err error) {
	if !strings.Contains(name, "*") {
		e, err := c.Resolve(name)
		if err == nil {
			name = e.Name
		} else if errors.Is(err, perfevent.ErrUnknown) {
			return nil, err
		}
		return []string{name}, nil // Open keeps any other reason for the report
	}
	points, pointsErr := c.Tracepoints()
	if !strings.Contains(name, ":") { // or * would be thousands
		points, pointsErr = c.named(), nil
	}
	if pointsErr != nil {
		return []string{name}, nil //nolint:nilerr // Open keeps the reason for the report
	}
	for _, candidate := range points {
		if counters.Match(name, candidate) {
			names = append(names, candidate)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no event matches %q; jprof events lists them", name)
	}
	return names, nil
}

// named lists every event but the tracepoints.
func (c Component) named() (names []string) {
	for _, e := range perfevent.Generic() {
		names = append(names, e.Name)
	}
	return append(names, c.Sysfs()...)
}

// List implements counters.Component. It opens each event to see whether it works.
func (c Component) List(pid int) (events []counters.Event) {
	for _, name := range c.named() {
		events = append(events, c.try(name, pid))
	}
	points, err := c.Tracepoints()
	if err != nil {
		return append(events, counters.Event{Name: "SYSTEM:TRACEPOINT", Description: "the kernel's tracepoints", Err: err})
	}
	// Closing a tracepoint takes the kernel tens of milliseconds, so one is tried for each kind of privilege.
	tried := map[bool]counters.Event{}
	for _, name := range points {
		isCall := strings.HasPrefix(name, perfevent.SystemCalls+":")
		e, ok := tried[isCall]
		if !ok {
			e = c.try(name, pid)
			tried[isCall] = e
		}
		e.Name = name
		events = append(events, e)
	}
	return events
}

func (c Component) try(name string, pid int) counters.Event {
	t := c.newTally(name)
	defer t.close()
	t.open([]int{pid}, anyCPU, 0)
	if note := t.note(); note != "" && t.Err == nil {
		t.Description += "; " + note
	}
	return t.Event
}

// Open implements counters.Component.
func (c Component) Open(names []string, target *counters.Target) (counters.Set, error) {
	s := &set{}
	for _, name := range names {
		s.tallies = append(s.tallies, c.newTally(name))
	}
	if err := s.open(c, target); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
