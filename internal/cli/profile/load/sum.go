package load

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/profile/model"
)

// Sum merges profiles as they come, so thousands of periods take the memory of their sum. Its zero
// value is empty.
type Sum struct {
	first, types  string // the first profile's name, and its sample types
	batch         []*profile.Profile
	merged, added int                         // samples and locations in the batch
	latest        map[string]*profile.Profile // of each process whose profiles have gauges
	totals        []int64                     // of each sample type, to notice an overflow
	duration      int64
}

// Add takes ownership of p. Memory in use does not add up over time, so of the profiles of one process
// only the one that ends last gives that.
func (s *Sum) Add(name string, p *profile.Profile) error {
	if s.types == "" {
		s.first, s.types, s.latest, s.totals = name, typesOf(p), map[string]*profile.Profile{}, make([]int64, len(p.SampleType))
	} else if types := typesOf(p); types != s.types {
		return fmt.Errorf("cannot merge %s, which has %s, with %s, which has %s", s.first, s.types, name, types)
	}
	if err := model.AddTotals(s.totals, p); err != nil {
		return fmt.Errorf("cannot merge %s: %w", name, err)
	}
	if p.DurationNanos > math.MaxInt64-s.duration {
		return fmt.Errorf("cannot merge %s: the durations add up to more than 64 bits can hold", name)
	}
	s.duration += max(p.DurationNanos, 0)
	if process := processOf(p); process != "" && slices.ContainsFunc(p.SampleType, kind.IsGauge) {
		other := s.latest[process]
		if other == nil || End(p) >= End(other) {
			s.latest[process], p = p, other
		}
		if p == nil {
			return nil
		}
		kind.DropGauges(p)
	}
	s.batch, s.added = append(s.batch, p), s.added+len(p.Sample)+len(p.Location)
	// Merging only when the batch has doubled keeps the time linear.
	const smallestBatch = 50_000
	if s.added > max(smallestBatch, s.merged) && len(s.batch) > 1 {
		whole, err := profile.Merge(s.batch)
		if err != nil {
			return err
		}
		s.batch, s.merged, s.added = []*profile.Profile{whole}, len(whole.Sample)+len(whole.Location), 0
	}
	return nil
}

// Profile gives the sum of one profile or more.
func (s *Sum) Profile() (*profile.Profile, error) {
	all := s.batch
	for _, process := range slices.Sorted(maps.Keys(s.latest)) {
		all = append(all, s.latest[process])
	}
	if len(all) == 1 {
		return all[0], nil
	}
	return profile.Merge(all)
}

// Widen gives each profile every sample type that any has, with zeros.
func Widen(profiles []*profile.Profile) {
	var types []*profile.ValueType
	index := func(t *profile.ValueType) int {
		return slices.IndexFunc(types, func(u *profile.ValueType) bool { return u.Type == t.Type && u.Unit == t.Unit })
	}
	for _, p := range profiles {
		for _, t := range p.SampleType {
			if index(t) < 0 {
				types = append(types, t)
			}
		}
	}
	for _, p := range profiles {
		var places []int
		for _, t := range p.SampleType {
			places = append(places, index(t))
		}
		for _, s := range p.Sample {
			values := make([]int64, len(types))
			for i, v := range s.Value {
				values[places[i]] = v
			}
			s.Value = values
		}
		p.SampleType = types
	}
}

// End is the time at which a profile ends.
func End(p *profile.Profile) int64 { return p.TimeNanos + p.DurationNanos }

// processOf identifies the process that a profile is of. It gives "" unless the comments name exactly one.
func processOf(p *profile.Profile) string {
	ids := slices.DeleteFunc(slices.Clone(p.Comments), func(c string) bool {
		return !strings.HasPrefix(c, "pid: ") && !strings.HasPrefix(c, "pid-space: ")
	})
	if len(ids) != 2 {
		return ""
	}
	return strings.Join(ids, " ")
}

func typesOf(p *profile.Profile) string {
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	return fmt.Sprintf("%s (period %s/%s)", strings.Join(types, " "), p.PeriodType.Type, p.PeriodType.Unit)
}
