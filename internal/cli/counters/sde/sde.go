// Package sde is the component of software-defined events: the counters, gauges, groups, recorders and
// regions of the Java API. It asks the agent for them, and starts no recording.
package sde

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

const (
	name = "sde"
	all  = name + counters.Separator + "*"
)

// Component implements counters.Component.
type Component struct {
	// Library finds the agent.
	Library func() (string, error)
}

// Name implements counters.Component.
func (Component) Name() string { return name }

// List loads no agent, since a JVM cannot unload one.
func (Component) List(pid int) (events []counters.Event) {
	why := errors.New("a program defines them through the Java API; jprof stat -e '" + all + "' shows them")
	if p, err := attach.Inspect(pid); pid != 0 && err == nil && p.HasAgent() {
		s := &live{patterns: []string{all}}
		defer s.Close()
		s.Start(pid)
		for _, r := range s.Read(true) {
			events = append(events, r.Event)
		}
		why = errors.New("this program has defined none")
	}
	if len(events) > 0 {
		return events
	}
	return []counters.Event{{Name: name + counters.Separator + "LIBRARY::EVENT", Description: "a software-defined event", Err: why}}
}

// Open implements counters.Component.
func (c Component) Open(names []string, target *counters.Target) (counters.Set, error) {
	for _, n := range names {
		if _, event, _ := strings.Cut(n, counters.Separator); !strings.Contains(event, "::") && !strings.Contains(event, "*") {
			return nil, fmt.Errorf("bad event %q: use sde:::LIBRARY::EVENT, or %s::* for a whole library", n, n)
		}
	}
	library, err := c.Library()
	if err != nil {
		return nil, err
	}
	if target.PID != 0 {
		return &live{patterns: names, library: library}, nil
	}
	return newLaunched(names, library, target)
}

// live is a JVM that was running before.
type live struct {
	patterns []string
	library  string
	jvm      jvm
}

func (l *live) Start(pid int) {
	agent, err := attach.Connect(context.Background(), pid, l.library, func() {})
	l.jvm.err = err
	if err == nil {
		l.jvm.follow(agent)
	}
}

func (l *live) Read(bool) []counters.Reading {
	l.jvm.ask(l.patterns)
	return merge(l.patterns, []*jvm{&l.jvm})
}

func (l *live) Close() { l.jvm.close() }

// merge adds up the totals that several JVMs or class loaders have. Levels and quartiles do not add
// up, so later ones of a name get a number.
func merge(patterns []string, jvms []*jvm) (readings []counters.Reading) {
	index, seen := map[string]int{}, map[string]int{}
	for _, j := range jvms {
		for _, c := range j.values {
			r := reading(c)
			r.Err = errors.Join(r.Err, j.err)
			key := strings.ToLower(r.Name)
			seen[key]++
			if seen[key] > 1 && r.Instant {
				r.Name = fmt.Sprintf("%s#%d", r.Name, seen[key])
			} else if i, ok := index[key]; ok {
				readings[i].Value += r.Value
				if readings[i].Err == nil {
					readings[i].Err = r.Err
				}
				continue
			}
			index[strings.ToLower(r.Name)], readings = len(readings), append(readings, r)
		}
	}
	for _, j := range jvms {
		if j.err == nil || len(j.values) > 0 {
			continue
		}
		for i := range readings {
			readings[i].Note = "without a JVM: " + j.err.Error()
		}
		for _, pattern := range patterns {
			if len(index) == 0 || !strings.Contains(pattern, "*") && seen[strings.ToLower(pattern)] == 0 {
				readings = append(readings, counters.Reading{Event: counters.Event{Name: pattern, Err: j.err}})
			}
		}
	}
	return readings
}

func reading(c control.Counter) counters.Reading {
	r := counters.Reading{Event: counters.Event{Name: c.Name, Description: c.Description, Unit: c.Unit, Instant: c.Level}, Value: c.Value, Note: c.Note}
	if c.Problem != "" {
		r.Err = errors.New(c.Problem)
	}
	return r
}
