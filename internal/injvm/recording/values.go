package recording

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
)

// measure is a pair of a count and an amount, or an amount alone.
type measure struct {
	event, count, amount, unit string
}

// Indexes in measures.
const (
	cpu = iota
	wall
	alloc
	live
	lock
	counters // the first perf event; the others follow
)

var measures = [...]measure{
	cpu:   {options.CPU, "", schema.CPU, "nanoseconds"},
	wall:  {options.Wall, "", schema.Wall, "nanoseconds"},
	alloc: {options.Alloc, schema.AllocObjects, schema.AllocSpace, "bytes"},
	live:  {options.Live, schema.InuseObjects, schema.InuseSpace, "bytes"},
	lock:  {options.Lock, schema.Contentions, schema.Delay, "nanoseconds"},
}

// columns lays out the tree's values: the raw number of samples, and then the measures in use.
type columns struct {
	types  []profile.ValueType
	amount [counters + options.MaxCounters]int // 0 for one that is not in use
	first  string                              // the amount of the first event that the user named
	row    []int64
}

func newColumns(events []string) columns {
	c := columns{types: []profile.ValueType{{Type: schema.Samples, Unit: "count"}}}
	for i, m := range measures {
		if !slices.Contains(events, m.event) {
			continue
		}
		if m.count != "" {
			c.types = append(c.types, profile.ValueType{Type: m.count, Unit: "count"})
		}
		c.amount[i], c.types = len(c.types), append(c.types, profile.ValueType{Type: m.amount, Unit: m.unit})
		if m.event == events[0] {
			c.first = m.amount
		}
	}
	for i, event := range (options.Config{Events: events}).Counters() {
		t := profile.ValueType{Type: schema.CounterType(event), Unit: "count"}
		if strings.HasPrefix(event, "task-clock") || strings.HasPrefix(event, "cpu-clock") {
			t.Unit = "nanoseconds"
		}
		c.amount[counters+i], c.types = len(c.types), append(c.types, t)
		if event == events[0] {
			c.first = t.Type
		}
	}
	c.row = make([]int64, len(c.types))
	return c
}

// place is a cell of the tree.
type place struct {
	node   cct.Node
	labels cct.Labels
}

// charge is what goes into a cell.
type charge struct {
	measure                int
	samples, count, amount int64
}

// values is valid until the next call.
func (c *columns) values(what charge) []int64 {
	clear(c.row)
	c.row[0] = what.samples
	if i := c.amount[what.measure]; i != 0 {
		c.row[i] = what.amount
		if what.measure < counters && measures[what.measure].count != "" {
			c.row[i-1] = what.count
		}
	}
	return c.row
}

// counter rounds a series of fractions to whole numbers that have the same sum.
type counter struct{ rest float64 }

func (c *counter) round(n float64) int64 {
	whole := int64(n + c.rest + 0.5)
	c.rest += n - float64(whole)
	return whole
}
