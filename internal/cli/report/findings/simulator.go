package findings

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
	"jprof/internal/shared/schema"
)

// Simulation replays the run with two allocators. The eager one places an object when it is made, and the lazy one
// at its first use, if any. In both, it leaves the heap when the real collector found it dead.
type Simulation struct {
	Young int64   `json:"young"` // either allocator collects after it has placed this many bytes
	Clock []int64 `json:"clock"` // the end of each step
	Eager Replay  `json:"eager"`
	Lazy  Replay  `json:"lazy"`
}

// Replay is one allocator's run.
type Replay struct {
	Placed      int64   `json:"placed"`
	Peak        int64   `json:"peak_heap"`
	Mean        int64   `json:"mean_heap"`
	Collections int64   `json:"collections"`
	Heap        []int64 `json:"heap"` // in each step, before what died in it is freed
}

type step struct{ placed, freed int64 }

func simulate(all samples, comments []string, young int64) (s Simulation) {
	steps := map[int64]*[2]step{}
	for _, one := range all {
		clock, n := one.number(schema.ClockLabel), one.value(schema.ReplaySpace)
		if steps[clock] == nil {
			steps[clock] = new([2]step)
		}
		switch at := steps[clock]; one.label(schema.ReplayLabel) {
		case schema.EagerPlaced:
			at[0].placed += n
		case schema.EagerFreed:
			at[0].freed += n
		case schema.LazyPlaced:
			at[1].placed += n
		case schema.LazyFreed:
			at[1].freed += n
		}
	}
	s.Clock = slices.Sorted(maps.Keys(steps))
	if s.Clock == nil {
		return s
	}
	for i, r := range []*Replay{&s.Eager, &s.Lazy} {
		r.run(s.Clock, func(clock int64) step { return steps[clock][i] })
	}
	const leastYoung = 1 << 20
	s.Young = young
	if young == 0 {
		s.Young = max(s.Eager.Placed/max(collections(comments), 1), leastYoung)
	}
	s.Eager.Collections, s.Lazy.Collections = s.Eager.Placed/s.Young, s.Lazy.Placed/s.Young
	return s
}

// run assumes that the allocations of a step are spread evenly over it.
func (r *Replay) run(clock []int64, at func(int64) step) {
	var heap, before int64
	var area float64
	for _, now := range clock {
		s := at(now)
		area += (float64(heap) + float64(s.placed)/2) * float64(now-before)
		r.Placed, r.Heap, r.Peak = r.Placed+s.placed, append(r.Heap, heap+s.placed), max(r.Peak, heap+s.placed)
		heap, before = heap+s.placed-s.freed, now
	}
	r.Mean = int64(area / float64(max(before, 1)))
}

func collections(comments []string) (sum int64) {
	for _, c := range comments {
		if text, ok := strings.CutPrefix(c, schema.CollectionsComment+": "); ok {
			n, _ := strconv.ParseInt(text, 10, 64)
			sum += n
		}
	}
	return sum
}

func (s Simulation) text(out *display.Screen) {
	if s.Clock == nil {
		return
	}
	out.Printf("\n%-12s %9s %9s %7s\n", "allocator", "eager", "lazy", "saved")
	row := func(name string, eager, lazy int64, format func(int64) string) {
		out.Printf("%-12s %9s %9s %6.1f%%", name, format(eager), format(lazy), model.Percent(eager-lazy, eager))
	}
	for _, r := range []struct {
		name        string
		eager, lazy int64
	}{{"allocated", s.Eager.Placed, s.Lazy.Placed}, {"peak heap", s.Eager.Peak, s.Lazy.Peak}, {"mean heap", s.Eager.Mean, s.Lazy.Mean}} {
		row(r.name, r.eager, r.lazy, size)
		out.Printf("\n")
	}
	row("collections", s.Eager.Collections, s.Lazy.Collections, func(n int64) string { return strconv.FormatInt(n, 10) })
	out.Printf("  (one for each %s)\n\n", size(s.Young))
	s.plot(out)
}

// plot draws the highest heap in each column.
func (s Simulation) plot(out *display.Screen) {
	const rows, margin = 10, 10
	width, end := 64, s.Clock[len(s.Clock)-1]
	if out.Width > 0 {
		width = min(max(out.Width-margin-1, 20), 100)
	}
	eager, lazy := make([]int64, width), make([]int64, width)
	column := func(clock int64) int {
		return min(max(int(float64(clock)/float64(max(end, 1))*float64(width)), 0), width-1)
	}
	from := 0
	for i, clock := range s.Clock {
		for c := from; c <= column(clock); c++ {
			eager[c], lazy[c] = max(eager[c], s.Eager.Heap[i]), max(lazy[c], s.Lazy.Heap[i])
		}
		from = column(clock)
	}
	for row := range rows {
		level, line, label := float64(s.Eager.Peak)*(rows-float64(row)-0.5)/rows, make([]rune, width), ""
		for c := range line {
			line[c] = ' '
			if float64(lazy[c]) >= level {
				line[c] = '█'
			} else if float64(eager[c]) >= level {
				line[c] = '░'
			}
		}
		if row == 0 {
			label = size(s.Eager.Peak)
		}
		out.Printf("%*s │%s\n", margin-2, label, strings.TrimRight(string(line), " "))
	}
	out.Printf("%*s └%s\n", margin-2, "0", strings.Repeat("─", width))
	out.Prose(display.Plain, "%*s█ lazy heap, ░ eager beyond it, over %s allocated", margin, "", size(end))
}
