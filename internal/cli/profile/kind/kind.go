// Package kind splits a profile by sample type into the separate profiles that servers and scrapers
// expect, under the names that Go's own profiles have there.
package kind

import (
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Names of the kinds that are not named after their one sample type.
const (
	CPU    = "process_cpu"
	Memory = "memory"
	Mutex  = "mutex"
)

// Kind is a group of a profile's sample types that belong together.
type Kind struct {
	Name       string
	PeriodType profile.ValueType
	Period     int64

	columns []int // of a sample's values
	counts  int   // the column of the type "samples" if the kinds share it, or -1
	index   int   // among the profile's kinds
	owners  []int // for each column, the index of its kind
}

// Of groups a profile's sample types. A type that it does not know is a kind of its own. The type
// "samples" counts all events together, so the kinds share it: see appendValues.
func Of(p *profile.Profile) (kinds []Kind) {
	counts := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == schema.Samples })
	owners := make([]int, len(p.SampleType))
	for column, t := range p.SampleType {
		if column == counts {
			continue
		}
		k := Kind{Name: t.Type, PeriodType: *t, Period: 1, counts: counts, index: len(kinds), owners: owners}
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
		owners[column], kinds[i].columns = i, append(kinds[i].columns, column)
		if p.PeriodType != nil && p.PeriodType.Type == t.Type && p.PeriodType.Unit == k.PeriodType.Unit {
			kinds[i].Period = max(p.Period, 1)
		}
	}
	return kinds
}

// All is the kind, without a name, that has every sample type of a profile.
func All(p *profile.Profile) Kind {
	k := Kind{Period: p.Period, counts: -1}
	if p.PeriodType != nil {
		k.PeriodType = *p.PeriodType
	}
	for column := range p.SampleType {
		k.columns = append(k.columns, column)
	}
	return k
}

// WithoutCounts leaves out the shared type "samples".
func (k Kind) WithoutCounts() Kind {
	k.counts = -1
	return k
}

// appendValues appends this kind's share of a sample's values. The count of samples goes to the first
// kind of which the sample has a value, so that the counts of all kinds add up to the profile's.
func (k *Kind) appendValues(to, values []int64) []int64 {
	if k.counts >= 0 {
		first := -1
		for column, v := range values {
			if v != 0 && column != k.counts && (first < 0 || k.owners[column] < first) {
				first = k.owners[column]
			}
		}
		if k.index == max(first, 0) {
			to = append(to, values[k.counts])
		} else {
			to = append(to, 0)
		}
	}
	for _, column := range k.columns {
		to = append(to, values[column])
	}
	return to
}

// IsGauge reports whether a sample type describes a moment, and so does not add up over time.
func IsGauge(t *profile.ValueType) bool {
	return t.Type == schema.InuseObjects || t.Type == schema.InuseSpace
}

// DropGauges zeroes the values of the sample types that are gauges.
func DropGauges(p *profile.Profile) {
	for i, t := range p.SampleType {
		if IsGauge(t) {
			for _, s := range p.Sample {
				s.Value[i] = 0
			}
		}
	}
}
