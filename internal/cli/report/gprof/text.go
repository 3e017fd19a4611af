package gprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// printer follows the layout of GNU gprof -b, which other tools parse.
type printer struct {
	*Graph
	out      *display.Screen
	unit     string
	scale    float64
	decimals int
}

// Text writes the flat profile, the call graph and the index.
func (g *Graph) Text(out *display.Screen) {
	p := printer{Graph: g, out: out, unit: display.Escape(g.Type.Name), scale: 1, decimals: 2}
	switch {
	case g.Type.Seconds() > 0:
		p.unit, p.scale = "seconds", g.Type.Seconds()
		if float64(g.Period)*p.scale < 0.00999 {
			p.decimals = 3
		}
	case g.Type.IsBytes():
		p.unit, p.scale = "MiB", 1.0/(1<<20)
	}
	p.flatProfile()
	p.callGraph()
	p.index()
}

func (p printer) amount(width int, v int64) string {
	return fmt.Sprintf("%*.*f", width, p.decimals, float64(v)*p.scale)
}

func (p printer) flatProfile() {
	p.out.Printf("Flat profile:\n\n")
	if p.Period > 0 {
		p.out.Printf("Each sample counts as %.6g %s.\n", float64(p.Period)*p.scale, p.unit)
	}
	p.Warn(p.out)
	methods := slices.DeleteFunc(slices.Clone(p.Entries), func(e *Entry) bool {
		return e.members != nil || e.Self == 0 && !p.ExactCalls
	})
	slices.SortStableFunc(methods, func(a, b *Entry) int { return cmp.Compare(b.Self, a.Self) })
	unit, scale := p.perCallUnit(methods)
	p.out.Printf("  %%   cumulative   self              self     total\n")
	p.out.Printf(" time  %8s %9s    calls %8s %8s  name\n", p.unit, p.unit, unit, unit)
	var cumulative int64
	for _, e := range methods {
		cumulative += e.Self
		calls := strings.Repeat(" ", 26)
		if p.ExactCalls && e.Calls > 0 {
			each := scale / float64(e.Calls)
			calls = fmt.Sprintf("%8d %8.2f %8.2f", e.Calls, float64(e.Self)*each, float64(e.total())*each)
		}
		p.row(fmt.Sprintf("%6.2f %s %s %s  ", model.Percent(e.Self, p.Selected), p.amount(9, cumulative), p.amount(8, e.Self), calls), e.Name)
	}
}

// perCallUnit is the largest unit in which the costliest call takes at least one.
func (p printer) perCallUnit(methods []*Entry) (name string, scale float64) {
	if p.Type.Seconds() == 0 {
		return "per call", p.scale
	}
	costliest := 0.0
	for _, e := range methods {
		if p.ExactCalls && e.Calls > 0 {
			costliest = max(costliest, float64(e.total())/float64(e.Calls))
		}
	}
	units := []string{"s/call", "ms/call", "us/call", "ns/call"}
	for scale = p.scale; len(units) > 1 && costliest > 0 && costliest*scale < 1; scale *= 1000 {
		units = units[1:]
	}
	return units[0], scale
}

func (p printer) callGraph() {
	p.out.Printf("\f\n\t\t\tCall graph\n\n\n")
	p.out.Prose(display.Plain, "granularity: %d samples for %s %s; each caller's part is measured", p.Samples, p.amount(0, p.Selected), p.unit)
	if !p.ExactCalls {
		p.out.Prose(display.Yellow, `The profile has no call counts: "called" shows sample counts.`)
	}
	p.out.Printf("\nindex %% time    self  children    called     name\n")
	for _, e := range p.Entries {
		if e.members != nil {
			p.cycle(e)
		} else {
			p.method(e)
		}
		p.out.Printf("%s\n", strings.Repeat("-", 47))
	}
}

func (p printer) cycle(e *Entry) {
	p.primary(e)
	for _, member := range e.members {
		var inside int64
		for _, a := range member.callers {
			if a.inside() {
				inside += a.Calls
			}
		}
		p.relative(p.times(member.Time), fmt.Sprintf("%7d", inside), member)
	}
}

// method puts the heaviest caller and the heaviest callee next to the method's own line.
func (p printer) method(e *Entry) {
	if e.spontaneous {
		p.out.Printf("%49s<spontaneous>\n", "")
	}
	for _, a := range slices.Backward(heaviestFirst(e.callers)) {
		p.arc(a, a.from)
	}
	p.primary(e)
	for _, a := range heaviestFirst(e.callees) {
		p.arc(a, a.to)
	}
}

func heaviestFirst(arcs []*Arc) []*Arc {
	slices.SortFunc(arcs, func(a, b *Arc) int {
		return cmp.Or(cmp.Compare(b.total(), a.total()), cmp.Compare(b.Calls, a.Calls), a.Caller-b.Caller, a.Callee-b.Callee)
	})
	return arcs
}

func (p printer) primary(e *Entry) {
	called := ""
	if e.Calls > 0 || e.Recursive > 0 {
		called = fmt.Sprintf("%7d", e.Calls)
	}
	if e.Recursive > 0 {
		called += fmt.Sprintf("+%d", e.Recursive)
	}
	p.row(fmt.Sprintf("%-6s %5.1f %s %-15s ", fmt.Sprintf("[%d]", e.Index), model.Percent(e.total(), p.Selected), p.times(e.Time), called), e.label())
}

func (p printer) arc(a *Arc, other *Entry) {
	if a.inside() {
		p.relative("", fmt.Sprintf("%7d", a.Calls), other)
	} else {
		p.relative(p.times(a.Time), fmt.Sprintf("%7d/%d", a.Calls, a.to.whole.Calls), other)
	}
}

func (p printer) relative(times, called string, e *Entry) {
	p.row(fmt.Sprintf("%12s %15s %-15s     ", "", times, called), e.label())
}

func (p printer) times(t Time) string { return p.amount(7, t.Self) + " " + p.amount(7, t.Children) }

func (p printer) row(columns, name string) { p.out.Row(display.Plain, columns, display.Plain, name) }

func (p printer) index() {
	p.out.Printf("\f\nIndex by function name\n\n")
	for _, e := range slices.SortedStableFunc(slices.Values(p.Entries), func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) }) {
		p.row(fmt.Sprintf("%8s ", fmt.Sprintf("[%d]", e.Index)), cmp.Or(e.Name, fmt.Sprintf("<cycle %d>", e.Cycle)))
	}
}

func (e *Entry) label() string {
	switch {
	case e.members != nil:
		return fmt.Sprintf("<cycle %d as a whole> [%d]", e.Cycle, e.Index)
	case e.Cycle > 0:
		return fmt.Sprintf("%s <cycle %d> [%d]", e.Name, e.Cycle, e.Index)
	}
	return fmt.Sprintf("%s [%d]", e.Name, e.Index)
}
