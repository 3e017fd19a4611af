package counters

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"jprof/internal/cli/counters/formula"
)

// MaxEvents is the most events that one session counts.
const MaxEvents = 4096

// Components are all the sources of counts. Names without a prefix go to the one that is Aliased.
type Components []Component

// request is one thing to report: the events that match a name, or a formula.
type request struct {
	name     string
	unit     string
	formula  *formula.Formula
	operands map[string]request // by their names in the formula
}

// plan is what a list of events asks of the components.
type plan struct {
	components Components
	requests   []request
	names      map[string][]string // by component
}

// item is one event of a list, or a formula, and what ends it. A comma may stand in braces and between
// the slashes of a PMU. A plus joins events, as in the agent's option, except in a formula.
var item = regexp.MustCompile(`^\s*(?:([^,={}/+\n]*=(?:\{[^{}]*\}|[^,\n])*)|([\w.]+/[^/]*/[^,+\n]*|[^,+\n]*))[,+\n]?`)

// Split gives the events and formulas of some lists.
func Split(lists []string) (items []string) {
	for _, list := range lists {
		list = strings.ReplaceAll(strings.TrimPrefix(list, "\ufeff"), "\r", "\n")
		for list != "" {
			match := item.FindStringSubmatch(list)
			if text := strings.TrimSpace(match[1] + match[2]); text != "" {
				items = append(items, text)
			}
			list = list[len(match[0]):]
		}
	}
	return items
}

func (c Components) plan(lists []string) (*plan, error) {
	p := &plan{components: c, names: map[string][]string{}}
	items := Split(lists)
	if len(items) == 0 {
		return nil, errors.New("no event is named; jprof events lists them")
	}
	for _, text := range items {
		requests, err := p.read(text)
		if err != nil {
			return nil, err
		}
		for _, r := range requests {
			if earlier, ok := p.find(r.name); !ok {
				p.requests = append(p.requests, r)
			} else if isDefinition(text) || (earlier.formula == nil) != (r.formula == nil) {
				return nil, fmt.Errorf("two events are called %s; give the formula another name", r.name)
			}
		}
		if len(p.requests) > MaxEvents {
			return nil, fmt.Errorf("at most %d events can be counted at once", MaxEvents)
		}
	}
	return p, nil
}

func (p *plan) find(name string) (request, bool) {
	i := slices.IndexFunc(p.requests, func(r request) bool { return strings.EqualFold(r.name, name) })
	if i < 0 {
		return request{}, false
	}
	return p.requests[i], true
}

func isDefinition(text string) bool {
	name, _, ok := strings.Cut(text, "=")
	return ok && !strings.Contains(name, "/")
}

func (p *plan) read(text string) ([]request, error) {
	if !isDefinition(text) {
		return p.resolve(text)
	}
	name, definition, _ := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if name == "" {
		return nil, fmt.Errorf("the formula %q needs a name, as in ipc=instructions/cycles", text)
	}
	return p.derive(derivation{name: name, formula: definition})
}

func (p *plan) resolve(name string) (requests []request, err error) {
	if d, ok := findDerivation(name); ok {
		return p.derive(d)
	}
	component, names, err := p.components.owner(name)
	for _, name := range names {
		if !slices.Contains(p.names[component], name) {
			p.names[component] = append(p.names[component], name)
		}
		requests = append(requests, request{name: name})
	}
	return requests, err
}

func (p *plan) derive(d derivation) ([]request, error) {
	f, err := formula.Parse(d.formula)
	if err != nil {
		return nil, fmt.Errorf("bad formula for %s: %w", d.name, err)
	}
	r := request{name: d.name, unit: d.unit, formula: f, operands: map[string]request{}}
	for _, name := range f.Names() {
		if strings.EqualFold(name, Seconds) {
			continue
		}
		if strings.Contains(name, "*") {
			return nil, fmt.Errorf("bad formula for %s: %s may be several events", d.name, name)
		}
		operands, err := p.resolve(name)
		if err != nil {
			return nil, fmt.Errorf("bad formula for %s, where a minus needs a space before it and a name with a slash needs braces: %w", d.name, err)
		}
		r.operands[name] = operands[0]
	}
	return []request{r}, nil
}

// owner finds the component of a name, and what that calls it.
func (c Components) owner(name string) (component string, names []string, err error) {
	prefix, event, hasPrefix := strings.Cut(name, Separator)
	prefix, event = strings.ToLower(strings.TrimSpace(prefix)), strings.TrimSpace(event)
	if !hasPrefix {
		event = name
	}
	var all []string
	for _, k := range c {
		aliased, isAliased := k.(Aliased)
		switch {
		case isAliased && (!hasPrefix || prefix == k.Name()):
			names, err = aliased.Canonical(event)
			return k.Name(), names, err
		case hasPrefix && prefix == k.Name():
			return prefix, []string{prefix + Separator + cmp.Or(event, "*")}, nil
		}
		all = append(all, k.Name())
	}
	return "", nil, fmt.Errorf("unknown component in %q; the components are %s", name, strings.Join(all, ", "))
}
