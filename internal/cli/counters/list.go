package counters

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"jprof/internal/cli/counters/formula"
	"jprof/internal/shared/perfevent"
)

// Group is the events of one component, or the presets, or the derived events.
type Group struct {
	Name   string
	Events []Event
}

// List gives every event. pid is a live JVM, or 0.
func (c Components) List(pid int) (groups []Group) {
	failures := map[string]error{Seconds: nil}
	for _, component := range c {
		g := Group{component.Name(), component.List(pid)}
		for _, e := range g.Events {
			failures[e.Name] = e.Err
		}
		groups = append(groups, g)
	}
	failure := func(name string) error {
		if _, known := failures[name]; !known { // a raw code
			tried, err := c.Try(name, cmp.Or(pid, os.Getpid()))
			for _, e := range tried {
				err = cmp.Or(err, e.Err)
			}
			failures[name] = err
		}
		return failures[name]
	}
	return append(groups, derivedGroup("presets", presets(), failure), derivedGroup("derived", ratios, failure))
}

// derivedGroup lists events that work if their operands do.
func derivedGroup(name string, derivations []derivation, failure func(operand string) error) Group {
	g := Group{Name: name}
	for _, d := range derivations {
		e := Event{Name: d.name, Unit: d.unit, Description: strings.TrimSuffix(d.description+": "+d.formula, ": ")}
		if f, err := formula.Parse(d.formula); err != nil {
			e.Err = perfevent.ErrNoPreset
		} else {
			for _, operand := range f.Names() {
				e.Err = cmp.Or(e.Err, failure(operand))
			}
		}
		g.Events = append(g.Events, e)
	}
	return g
}

// Try finds out whether an event that List leaves out, such as a raw code, works on a process.
func (c Components) Try(name string, pid int) (events []Event, err error) {
	s, err := c.Open([]string{name}, &Target{PID: pid})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Start(pid)
	s.Read(true)
	for _, count := range s.Total().Counts {
		if errors.Is(count.Err, formula.ErrUndefined) || errors.Is(count.Err, errNotCounted) {
			count.Err = nil
		}
		events = append(events, count.Event)
	}
	return events, nil
}
