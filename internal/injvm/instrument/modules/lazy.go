package modules

import (
	"maps"
	"slices"

	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// Lazy finds what an allocator would save that placed each object only at its first use.
func Lazy() trace.Spec {
	return trace.Spec{
		Name:  schema.LazyModule,
		Needs: trace.Needs{Events: trace.Events(trace.Alloc, trace.Death, trace.Use, trace.Hold, trace.Escape)},
		Types: []trace.Type{
			count(schema.TracedObjects), bytes(schema.TracedSpace), count(schema.UnusedObjects), bytes(schema.UnusedSpace),
			count(schema.UnseenObjects), bytes(schema.SavedSpace), bytes(schema.ReplaySpace),
		},
		New: func(run *trace.Run) trace.Module {
			return &lazy{run: run, settled: settled{sites: map[trace.SiteID]*totals{}}}
		},
	}
}

type lazy struct {
	run     *trace.Run
	objects trace.PerObject[life]
	holders trace.FieldSets
	settled
}

// life has times on the clock. Threads report in any order, so each event only widens what is known.
type life struct {
	born, first, last int64
	site              trace.SiteID
	holders           trace.FieldSet
	used, escaped     bool
}

// settled has the objects whose lives are over.
type settled struct {
	sites  map[trace.SiteID]*totals
	replay trace.Timeline
}

type totals struct {
	objects, space, unused, unusedSpace, unseen int64
	lag, drag, saved                            float64
}

var series = [...]string{schema.EagerPlaced, schema.EagerFreed, schema.LazyPlaced, schema.LazyFreed}

const eagerPlaced, eagerFreed, lazyPlaced, lazyFreed = 0, 1, 2, 3

func (l *lazy) Event(_ *trace.Thread, e trace.Event) {
	switch o := l.objects.At(e.Object); e.Kind() {
	case trace.Use, trace.Escape:
		if !o.used || e.Data < o.first {
			o.first = e.Data
		}
		o.last, o.used, o.escaped = max(o.last, e.Data), true, o.escaped || e.Kind() == trace.Escape
	case trace.Hold:
		field := l.run.Field(e.Site())
		o.holders = l.holders.With(o.holders, field)
		if e.Data == 1 {
			field.HoldsArray()
		}
	case trace.Alloc:
		o.site, o.born = e.Site(), e.Data
	case trace.Death:
		l.settle(&l.settled, e.Object, *o, e.Data, true)
		*o = life{}
	}
}

// settle leaves out an object that traced code has constructed but not allocated, as reflection does.
func (l *lazy) settle(b *settled, id trace.Object, o life, end int64, dead bool) {
	if o.site == 0 {
		return
	}
	if l.holders.ReadUnseen(o.holders) { // it may have been used at any time
		o.first, o.used, o.escaped = o.born, true, true
	}
	t, size := b.sites[o.site], l.run.Size(id)
	if t == nil {
		t = &totals{}
		b.sites[o.site] = t
	}
	t.objects, t.space, end = t.objects+1, t.space+size, max(end, o.born)
	b.replay.Add(eagerPlaced, o.born, size)
	if dead {
		b.replay.Add(eagerFreed, end, size)
	}
	if !o.used {
		t.unused, t.unusedSpace, t.saved = t.unused+1, t.unusedSpace+size, t.saved+float64(size)*float64(end-o.born)
		return
	}
	first := min(max(o.first, o.born), end)
	t.lag, t.saved = t.lag+float64(first-o.born), t.saved+float64(size)*float64(first-o.born)
	if o.escaped {
		t.unseen++
	} else {
		t.drag += float64(max(end-max(o.last, o.born), 0))
	}
	b.replay.Add(lazyPlaced, first, size)
	if dead {
		b.replay.Add(lazyFreed, end, size)
	}
}

func (l *lazy) Report(r *trace.Results) {
	b := settled{maps.Clone(l.sites), l.replay}
	for site, t := range b.sites {
		b.sites[site] = new(*t)
	}
	for id, o := range l.objects.All() {
		l.settle(&b, id, *o, l.run.Clock, false)
	}
	for _, site := range slices.Sorted(maps.Keys(b.sites)) {
		t, row := b.sites[site], trace.At(site).With(schema.ClassLabel, l.run.Site(site).Class)
		r.Add(row, schema.TracedObjects, t.objects)
		r.Add(row, schema.TracedSpace, t.space)
		r.Add(row, schema.UnusedObjects, t.unused)
		r.Add(row, schema.UnusedSpace, t.unusedSpace)
		r.Add(row, schema.UnseenObjects, t.unseen)
		r.AddPart(row, schema.SavedSpace, t.saved/float64(max(l.run.Clock, 1)))
		r.Mean(row, schema.LagLabel, t.lag, t.objects-t.unused)
		r.Mean(row, schema.DragLabel, t.drag, t.objects-t.unused-t.unseen)
	}
	b.replay.Each(l.run.Clock, func(kind int, until, size int64) {
		row := trace.Row{Number: trace.NumberLabel{Key: schema.ClockLabel, Value: until}}
		r.Add(row.With(schema.ReplayLabel, series[kind]), schema.ReplaySpace, size)
	})
}
