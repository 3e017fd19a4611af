package findings

import (
	"cmp"
	"fmt"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
)

var sections = []struct {
	name, sampleType string
	make             func(samples) *Table
}{
	{schema.LazyModule, schema.TracedObjects, nil},
	{schema.CallsModule, schema.Calls, calls},
	{schema.DepsModule, schema.Dependences, deps},
	{schema.ValuesModule, schema.Loads, values},
	{schema.LifetimeModule, schema.ScopedObjects, lifetime},
	{schema.PointsToModule, schema.Accesses, pointsTo},
}

func (all samples) sum(sampleType string) (sum int64) {
	for _, s := range all {
		sum += s.value(sampleType)
	}
	return sum
}

func calls(all samples) *Table {
	t := &Table{heading: "calls  method, and its nearest traced caller"}
	for _, s := range all {
		f := Finding{At: Place{Method: s.place(0).Method}, From: Place{Method: s.place(1).Method}}
		t.add(f, s.value(schema.Calls), f.At.Method, "from "+cmp.Or(f.From.Method, "untraced code"))
	}
	t.Summary = fmt.Sprintf("%d calls between %d pairs of methods; jprof gprof has the graph", all.sum(schema.Calls), len(t.Rows))
	return t
}

func deps(all samples) *Table {
	t := &Table{heading: "count  dependence"}
	var carried int64
	for _, s := range all {
		f := Finding{
			At: s.place(0), From: s.place(1), Within: s.place(2), Kind: s.label(schema.DependenceLabel),
			Carried: s.label(schema.CarriedLabel) == "true", Field: s.label(schema.FieldLabel),
		}
		how := "within an iteration of"
		if f.Carried {
			how, carried = "carried by", carried+s.value(schema.Dependences)
		}
		t.add(f, s.value(schema.Dependences), fmt.Sprintf("%s %s the loop at %s", f.Kind, how, f.Within.short()),
			fmt.Sprintf("%s: %s -> %s", f.Field, f.From.short(), f.At.short()))
	}
	t.Summary = fmt.Sprintf("%d dependences in loops, %d of them carried, of %d kinds", all.sum(schema.Dependences), carried, len(t.Rows))
	return t
}

// values lists a line's loads of a field only if all gave one value, in every JVM of a merged profile.
func values(all samples) *Table {
	t := &Table{heading: "loads  field and value"}
	key := func(s sample) Finding { return Finding{At: s.place(0), Field: s.label(schema.FieldLabel)} }
	varies := map[Finding]bool{}
	for _, s := range all {
		varies[key(s)] = varies[key(s)] || s.value(schema.ConstantLoads) == 0
	}
	var constant int64
	for _, s := range all {
		if f := key(s); !varies[f] {
			f.Value, constant = s.label(schema.ValueLabel), constant+s.value(schema.Loads)
			t.add(f, s.value(schema.Loads), f.Field+" = "+f.Value, "at "+f.At.String())
		}
	}
	t.Summary = fmt.Sprintf("%d of %d loads (%.1f%%) are at places that always give the same value",
		constant, all.sum(schema.Loads), model.Percent(constant, all.sum(schema.Loads)))
	return t
}

// lifetime lists a site only if none of its objects is stored, or seen by untraced code.
func lifetime(all samples) *Table {
	t := &Table{heading: "objects  site, and what its objects stay within"}
	key := func(s sample) Finding { return Finding{At: s.place(0), Class: s.label(schema.ClassLabel)} }
	leaves := map[Finding]bool{}
	for _, s := range all {
		leaves[key(s)] = leaves[key(s)] || s.place(1) == Place{}
	}
	var confined int64
	for _, s := range all {
		if f := key(s); !leaves[f] {
			f.Kind, f.Within, confined = s.label(schema.ScopeLabel), s.place(1), confined+s.value(schema.ScopedObjects)
			detail := "one call of " + f.Within.Method
			if f.Kind == schema.InIteration {
				detail = "one iteration of the loop at " + f.Within.String()
			}
			t.add(f, s.value(schema.ScopedObjects), f.Class+" at "+f.At.short(), detail)
		}
	}
	t.Summary = fmt.Sprintf("%d of %d objects (%.1f%%) come from sites whose objects all stay within one iteration or call",
		confined, all.sum(schema.ScopedObjects), model.Percent(confined, all.sum(schema.ScopedObjects)))
	return t
}

func pointsTo(all samples) *Table {
	t := &Table{heading: "accesses  access, and where its object was allocated"}
	for _, s := range all {
		f := Finding{At: s.place(0), From: s.place(1), Field: s.label(schema.FieldLabel), Class: s.label(schema.ClassLabel)}
		detail := f.Class
		if f.From != (Place{}) {
			detail += " from " + f.From.short()
		}
		t.add(f, s.value(schema.Accesses), f.Field+" at "+f.At.short(), detail)
	}
	targets, single := map[Finding]int{}, 0
	for _, row := range t.Rows {
		targets[Finding{At: row.At, Field: row.Field}]++
		if row.From == (Place{}) {
			targets[Finding{At: row.At, Field: row.Field}]++
		}
	}
	for _, n := range targets {
		if n == 1 {
			single++
		}
	}
	t.Summary = fmt.Sprintf("%d accesses at %d places, of which %d reach only one allocation site", all.sum(schema.Accesses), len(targets), single)
	return t
}

func skipped(all samples) *Table {
	t := &Table{heading: "methods  name, and why"}
	for _, s := range all {
		f := Finding{At: s.place(0), Kind: s.label(schema.ReasonLabel)}
		t.add(f, s.value(schema.SkippedMethods), f.At.Method, f.Kind)
	}
	t.Summary = fmt.Sprintf("%d methods could not be rewritten, and ran as untraced code", all.sum(schema.SkippedMethods))
	return t
}
