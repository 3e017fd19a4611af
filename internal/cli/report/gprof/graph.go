// Package gprof makes the flat profile and the call graph of Graham, Kessler and McKusick. Where gprof
// shares a callee's time among its callers by their calls, this takes each caller's part from the stacks.
package gprof

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/shared/schema"
)

// Graph is a call graph with its recursion collapsed into cycles.
type Graph struct {
	report.Summary
	Period     int64    `json:"period"`
	ExactCalls bool     `json:"exact_calls"` // or else each count is of the samples that show the call
	Entries    []*Entry `json:"entries"`
	Arcs       []*Arc   `json:"arcs"`
}

// Time is spent in a method or its cycle, and in what that calls.
type Time struct {
	Self     int64 `json:"self"`
	Children int64 `json:"children"`
}

func (t Time) total() int64 { return t.Self + t.Children }

// Entry is a method, or a cycle as a whole. The children of a cycle's member leave out the other members.
type Entry struct {
	Index int    `json:"index"`
	Name  string `json:"name,omitempty"` // empty for a cycle
	Cycle int    `json:"cycle,omitempty"`
	Time
	Calls     int64 `json:"calls"`           // from outside the method or cycle
	Recursive int64 `json:"recursive_calls"` // from inside it

	whole            *Entry // the method's cycle, or the method itself
	members          []*Entry
	callers, callees []*Arc
	spontaneous      bool // some stack starts here
}

// Arc is the calls from one method to another. Within a cycle it carries no time.
type Arc struct {
	Caller int `json:"caller"`
	Callee int `json:"callee"`
	Time
	Calls int64 `json:"calls"`

	from, to   *Entry
	lastSample int
}

func (a *Arc) inside() bool { return a.from.whole == a.to.whole }

type builder struct {
	*Graph
	methods []*Entry // by group
	arcs    map[[2]int32]*Arc
}

// New builds the call graph of the selected samples.
func New(m *model.Profile) (*Graph, error) {
	if err := m.CheckAreas(); err != nil {
		return nil, err
	}
	groups, calls := m.Group(model.ByMethod), m.TypeIndex(schema.Calls)
	b := builder{
		Graph:   &Graph{Summary: report.Summarise(m), Period: m.Period, ExactCalls: calls >= 0, Arcs: []*Arc{}},
		methods: make([]*Entry, len(groups.Names)), arcs: map[[2]int32]*Arc{},
	}
	eachStack := func(visit func(i int, s model.Sample, stack []int32)) {
		var stack []int32
		for i, s := range m.Samples {
			if m.Value(s) != 0 || b.ExactCalls && s.Values[calls] != 0 {
				stack = groups.AppendStack(stack[:0], s)
				visit(i, s, stack)
			}
		}
	}
	eachStack(func(i int, s model.Sample, stack []int32) {
		for _, group := range stack {
			if b.methods[group] == nil {
				b.methods[group] = &Entry{Name: groups.Names[group]}
			}
		}
		if b.ExactCalls {
			b.addStack(i+1, stack, m.Value(s), 0, s.Values[calls])
		} else {
			b.addStack(i+1, stack, m.Value(s), m.Count(s), 0)
		}
	})
	b.findCycles()
	eachStack(func(_ int, s model.Sample, stack []int32) { b.chargeSelf(stack, m.Value(s)) })
	b.sumArcs()
	b.number()
	return b.Graph, nil
}

// addStack counts the sample once on every arc of its stack, and adds exact calls to the last arc.
func (b *builder) addStack(sample int, stack []int32, value, sightings, calls int64) {
	if value != 0 || len(stack) == 1 { // a count of calls has only a caller and a callee
		b.methods[stack[0]].spontaneous = true
	}
	leaf := b.methods[stack[len(stack)-1]]
	leaf.Self += value
	if len(stack) == 1 {
		leaf.Calls += calls
	}
	for i := 1; i < len(stack); i++ {
		arc := b.arcs[[2]int32(stack[i-1:])]
		if arc == nil {
			arc = &Arc{from: b.methods[stack[i-1]], to: b.methods[stack[i]]}
			b.arcs[[2]int32(stack[i-1:])], b.Arcs = arc, append(b.Arcs, arc)
		}
		if arc.lastSample != sample {
			arc.lastSample, arc.Children, arc.Calls = sample, arc.Children+value, arc.Calls+sightings
		}
		if i == len(stack)-1 {
			arc.Calls += calls
		}
	}
}

func (b *builder) findCycles() {
	calls := simple.NewDirectedGraph()
	for pair := range b.arcs {
		if pair[0] != pair[1] {
			calls.SetEdge(simple.Edge{F: simple.Node(pair[0]), T: simple.Node(pair[1])})
		}
	}
	for _, method := range b.methods {
		if method != nil {
			method.whole, b.Entries = method, append(b.Entries, method)
		}
	}
	for _, component := range topo.TarjanSCC(calls) {
		if len(component) == 1 {
			continue
		}
		cycle := &Entry{}
		for _, node := range component {
			member := b.methods[node.ID()]
			member.whole, cycle.members = cycle, append(cycle.members, member)
			cycle.Self, cycle.Calls = cycle.Self+member.Self, cycle.Calls+member.Calls
		}
		cycle.whole, b.Entries = cycle, append(b.Entries, cycle)
	}
}

// chargeSelf counts a sample as self time on the arc by which it entered its leaf, or the leaf's
// cycle. A stack enters each at most once.
func (b *builder) chargeSelf(stack []int32, value int64) {
	for i := len(stack) - 1; i > 0; i-- {
		if b.methods[stack[i-1]].whole != b.methods[stack[i]].whole {
			arc := b.arcs[[2]int32(stack[i-1:])]
			arc.Self, arc.Children = arc.Self+value, arc.Children-value
			return
		}
	}
}

func (b *builder) sumArcs() {
	for _, a := range b.Arcs {
		a.from.callees, a.to.callers = append(a.from.callees, a), append(a.to.callers, a)
		if a.inside() {
			a.Time = Time{}
		}
		a.from.Children += a.total()
		if cycle := a.from.whole; cycle != a.from {
			cycle.Children += a.total()
		}
		a.to.addCalls(a.Calls, a.from == a.to)
		if cycle := a.to.whole; cycle != a.to {
			cycle.addCalls(a.Calls, a.inside())
		}
	}
}

func (e *Entry) addCalls(calls int64, recursive bool) {
	if recursive {
		e.Recursive += calls
	} else {
		e.Calls += calls
	}
}

// number ranks the entries by total time. Of equals, the one with less self time is the caller.
func (b *builder) number() {
	byWeight := func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(b.total(), a.total()), cmp.Compare(a.Self, b.Self), cmp.Compare(a.Name, b.Name))
	}
	for _, e := range b.Entries {
		slices.SortFunc(e.members, byWeight)
	}
	slices.SortFunc(b.Entries, func(a, b *Entry) int {
		return cmp.Or(byWeight(a, b), slices.CompareFunc(a.members, b.members, byWeight))
	})
	cycles := 0
	for i, e := range b.Entries {
		e.Index = i + 1
		if e.members != nil {
			cycles++
			e.Cycle = cycles
		}
	}
	for _, e := range b.Entries {
		e.Cycle = e.whole.Cycle
	}
	for _, a := range b.Arcs {
		a.Caller, a.Callee = a.from.Index, a.to.Index
	}
}
