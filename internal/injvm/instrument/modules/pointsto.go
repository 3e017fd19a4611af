package modules

import (
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// PointsTo counts, for each access of a field or an element, the allocation sites of the objects that it reaches.
func PointsTo() trace.Spec {
	return trace.Spec{
		Name:  schema.PointsToModule,
		Needs: trace.Needs{Events: trace.Events(trace.Alloc, trace.Death, trace.Load, trace.Store), Fields: trace.Objects},
		Types: []trace.Type{count(schema.Accesses)},
		New:   func(run *trace.Run) trace.Module { return &pointsTo{run: run} },
	}
}

type pointsTo struct {
	run     *trace.Run
	objects trace.PerObject[origin]
	counts  trace.Counts[trace.SiteID]
	spare   [][]visit
}

// origin keeps the accesses that come before the Alloc: a constructor's, and perhaps another thread's.
type origin struct {
	site  trace.SiteID
	early []visit
}

type visit struct {
	site trace.SiteID
	n    int64
}

func (p *pointsTo) Event(_ *trace.Thread, e trace.Event) {
	if e.Object == 0 { // a static field
		return
	}
	switch o, kind := p.objects.At(e.Object), e.Kind(); {
	case kind == trace.Alloc || kind == trace.Death:
		for _, v := range o.early {
			p.counts.Add(v.site, e.Site(), v.n)
		}
		if o.early != nil {
			p.spare = append(p.spare, o.early[:0])
		}
		*o = origin{site: e.Site()}
	case o.site != 0 || e.Object == trace.Foreign:
		p.counts.Add(e.Site(), o.site, 1)
	default:
		p.keep(o, e.Site())
	}
}

func (p *pointsTo) keep(o *origin, site trace.SiteID) {
	for i := range o.early {
		if o.early[i].site == site {
			o.early[i].n++
			return
		}
	}
	if n := len(p.spare); o.early == nil && n > 0 {
		o.early, p.spare = p.spare[n-1], p.spare[:n-1]
	}
	o.early = append(o.early, visit{site, 1})
}

func (p *pointsTo) Report(r *trace.Results) {
	add := func(access, made trace.SiteID, n int64) {
		class := schema.Untraced
		if made != 0 {
			class = p.run.Site(made).Class
		}
		r.Add(trace.At(access, made).With(schema.FieldLabel, p.run.Field(access).Name).With(schema.ClassLabel, class), schema.Accesses, n)
	}
	for at, n := range p.counts.All() {
		add(at.Site, at.Key, n)
	}
	for _, o := range p.objects.All() {
		for _, v := range o.early {
			add(v.site, 0, v.n)
		}
	}
}
