// Package kind sorts a profile's sample types into the separate profiles that servers expect, under
// the names that Go's own have there. It may import only schema.
package kind

import (
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Names of the kinds that differ from their sample types'.
const (
	CPU    = "process_cpu"
	Memory = "memory"
	Mutex  = "mutex"
)

// Kind is some of a profile's sample types.
type Kind struct {
	Name       string
	PeriodType profile.ValueType
	Period     int64
	Columns    []int // of a sample's values
}

// Of sorts all types but samples, which counts every event together. One that is not known is a kind of its own.
func Of(p *profile.Profile) (kinds []Kind) {
	for column, t := range p.SampleType {
		k := Kind{Name: t.Type, PeriodType: *t, Period: 1}
		if column == Counts(p) {
			continue
		}
		switch t.Type {
		case schema.CPU:
			k.Name = CPU
		case schema.AllocObjects, schema.AllocSpace, schema.InuseObjects, schema.InuseSpace:
			k.Name, k.PeriodType = Memory, profile.ValueType{Type: "space", Unit: "bytes"}
		case schema.Contentions, schema.Delay:
			k.Name, k.PeriodType = Mutex, profile.ValueType{Type: schema.Contentions, Unit: "count"}
		}
		i := slices.IndexFunc(kinds, func(other Kind) bool { return other.Name == k.Name })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, k)
		}
		kinds[i].Columns = append(kinds[i].Columns, column)
		if p.PeriodType != nil && p.PeriodType.Type == t.Type && p.PeriodType.Unit == k.PeriodType.Unit {
			kinds[i].Period = max(p.Period, 1)
		}
	}
	return kinds
}

// Counts gives the column of the type samples, or -1.
func Counts(p *profile.Profile) int {
	return slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == schema.Samples })
}

// In reports whether a sample has anything of this kind.
func (k Kind) In(values []int64) bool {
	return slices.ContainsFunc(k.Columns, func(column int) bool { return values[column] != 0 })
}

// IsLevel reports whether a sample type describes a moment, and so does not add up over time.
func IsLevel(t *profile.ValueType) bool {
	return t.Type == schema.InuseObjects || t.Type == schema.InuseSpace
}

// DropLevels zeroes what IsLevel.
func DropLevels(p *profile.Profile) {
	for i, t := range p.SampleType {
		if IsLevel(t) {
			for _, s := range p.Sample {
				s.Value[i] = 0
			}
		}
	}
}
