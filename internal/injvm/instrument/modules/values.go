package modules

import (
	"math"
	"strconv"

	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// Values finds the loads that always give the same value, or the same object.
func Values() trace.Spec {
	return trace.Spec{
		Name: schema.ValuesModule, Needs: trace.Needs{Events: trace.Events(trace.Value), Fields: trace.AllObjects}, BySite: true,
		Types: []trace.Type{count(schema.Loads), count(schema.ConstantLoads)},
		New:   func(run *trace.Run) trace.Module { return &values{run: run} },
	}
}

type values struct {
	run   *trace.Run
	sites trace.PerSite[loads]
}

type loads struct {
	value, count int64
	varies       bool
}

func (v *values) Event(_ *trace.Thread, e trace.Event) {
	s := v.sites.At(e.Site())
	*s = loads{e.Data, s.count + 1, s.varies || s.count > 0 && s.value != e.Data}
}

func (v *values) Report(r *trace.Results) {
	for site, s := range v.sites.All() {
		if s.count == 0 {
			continue
		}
		row := trace.At(site).With(schema.FieldLabel, v.run.Field(site).Name)
		if !s.varies {
			row = row.With(schema.ValueLabel, spell(s.value, v.run.Site(site).Ref.Descriptor[0]))
			r.Add(row, schema.ConstantLoads, s.count)
		}
		r.Add(row, schema.Loads, s.count)
	}
}

func spell(bits int64, descriptor byte) string {
	switch descriptor {
	case 'Z':
		return strconv.FormatBool(bits != 0)
	case 'F':
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case 'D':
		return strconv.FormatFloat(math.Float64frombits(uint64(bits)), 'g', -1, 64)
	case 'L', '[':
		if bits == 0 {
			return "null"
		}
		return "one object"
	}
	return strconv.FormatInt(bits, 10)
}
