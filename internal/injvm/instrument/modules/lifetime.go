package modules

import (
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// Lifetime finds the narrowest iteration or call that holds an object's allocation and all of its uses. An
// object that is stored anywhere, or reaches untraced code, has none: only so can it come to another thread.
func Lifetime() trace.Spec {
	return trace.Spec{
		Name:  schema.LifetimeModule,
		Needs: trace.Needs{Events: trace.Events(trace.Alloc, trace.Death, trace.Use, trace.Hold, trace.Escape, trace.Leave)},
		Types: []trace.Type{count(schema.ScopedObjects)},
		New:   func(run *trace.Run) trace.Module { return &lifetime{run: run} },
	}
}

type lifetime struct {
	run     *trace.Run
	objects trace.PerObject[span]
	counts  trace.Counts[extent]
}

type span struct {
	born trace.Time
	site trace.SiteID
	extent
}

type extent struct {
	within trace.SiteID
	kind   uint32
}

const inIteration, inCall, stored, unseen = 0, 1, 2, 3

var extents = [...]string{schema.InIteration, schema.InCall, schema.Stored, schema.Unseen}

func (l *lifetime) Event(t *trace.Thread, e trace.Event) {
	if e.Kind() == trace.Leave {
		return
	}
	switch o := l.objects.At(e.Object); e.Kind() {
	case trace.Hold:
		o.extent = extent{kind: max(o.kind, stored)}
	case trace.Escape:
		o.extent = extent{kind: unseen}
	case trace.Alloc:
		o.site, o.born = e.Site(), t.Now
		o.widen(t)
	case trace.Use:
		o.widen(t)
	case trace.Death:
		if o.site != 0 {
			l.counts.Add(o.site, o.extent, 1)
		}
		*o = span{}
	}
}

// widen need not compare with what it found before, since a later use can only be in an outer iteration or call.
func (o *span) widen(t *trace.Thread) {
	if o.kind >= stored || o.site == 0 {
		return
	}
	n := t.Since(o.born)
	if n > 0 && t.Stack[n-1].Iteration > o.born {
		n--
	}
	switch {
	case n == 0:
		o.extent = extent{kind: unseen}
	case t.Stack[n-1].Loop:
		o.extent = extent{t.Stack[n-1].Site, inIteration}
	default:
		o.extent = extent{t.Stack[n-1].Site, inCall}
	}
}

func (l *lifetime) Report(r *trace.Results) {
	add := func(site trace.SiteID, e extent, n int64) {
		row := trace.At(site, e.within).With(schema.ScopeLabel, extents[e.kind]).With(schema.ClassLabel, l.run.Site(site).Class)
		r.Add(row, schema.ScopedObjects, n)
	}
	var alive trace.Counts[extent]
	for _, o := range l.objects.All() {
		if o.site != 0 {
			alive.Add(o.site, o.extent, 1)
		}
	}
	for _, counts := range []*trace.Counts[extent]{&l.counts, &alive} {
		for at, n := range counts.All() {
			add(at.Site, at.Key, n)
		}
	}
}
