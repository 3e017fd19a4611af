package modules

import (
	"strconv"

	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// Deps finds the dependences between a thread's accesses. Each is charged to the innermost loop that was
// running for both, and is carried if they fell in different iterations of it.
func Deps() trace.Spec {
	return trace.Spec{
		Name:  schema.DepsModule,
		Needs: trace.Needs{Events: trace.Events(trace.Load, trace.Store, trace.Death, trace.Leave), Fields: trace.AllObjects},
		Types: []trace.Type{count(schema.Dependences)},
		New:   func(run *trace.Run) trace.Module { return &deps{run: run} },
	}
}

type deps struct {
	run    *trace.Run
	shadow trace.Shadow[history]
	counts trace.Counts[dependence]
}

// history is a location's last store, and its last load since that.
type history struct {
	stored, loaded trace.Time
	store, load    trace.SiteID
}

// dependence leads to the site that it is counted at.
type dependence struct {
	source, loop trace.SiteID
	kind         uint32
}

const flow, anti, output, carried = 0, 1, 2, 4

func (d *deps) Event(t *trace.Thread, e trace.Event) {
	kind := e.Kind()
	if kind == trace.Death {
		d.shadow.Forget(e.Object)
		return
	} else if kind == trace.Leave || t.Loops == 0 || e.Object == trace.Foreign {
		return
	}
	h, site := d.shadow.At(t, e, d.run.Field(e.Site())), e.Site()
	if kind == trace.Load {
		d.count(t, flow, h.store, h.stored, site)
		h.load, h.loaded = site, t.Now
		return
	}
	d.count(t, anti, h.load, h.loaded, site)
	d.count(t, output, h.store, h.stored, site)
	*h = history{store: site, stored: t.Now}
}

func (d *deps) count(t *trace.Thread, kind uint32, source trace.SiteID, when trace.Time, site trace.SiteID) {
	if source == 0 {
		return
	}
	if loop := t.LoopSince(when); loop != nil {
		if when < loop.Iteration {
			kind |= carried
		}
		d.counts.Add(site, dependence{source, loop.Site, kind}, 1)
	}
}

func (d *deps) Report(r *trace.Results) {
	for at, n := range d.counts.All() {
		kind, field := [...]string{schema.Flow, schema.Anti, schema.Output}[at.Key.kind&^carried], d.run.Field(at.Site)
		if field.WrittenUnseen() || kind == schema.Anti && field.ReadUnseen() {
			kind += " " + schema.Uncertain
		}
		row := trace.At(at.Site, at.Key.source, at.Key.loop).With(schema.DependenceLabel, kind).With(schema.FieldLabel, field.Name)
		r.Add(row.With(schema.CarriedLabel, strconv.FormatBool(at.Key.kind&carried != 0)), schema.Dependences, n)
	}
}
