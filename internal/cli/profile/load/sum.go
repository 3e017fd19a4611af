package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
)

// Sum merges profiles as they come, so thousands of periods take the memory of their sum. Its zero
// value is empty.
type Sum struct {
	first, types  string // the first profile's name, and what it has
	batch         []*profile.Profile
	merged, added int                         // samples in the batch
	latest        map[string]*profile.Profile // of each process, if its levels count
}

// Add takes p over. What is in use at the end of each period does not add up over time, so of the
// profiles of one process, only the one that ends last gives that.
func (s *Sum) Add(name string, p *profile.Profile) error {
	if s.types == "" {
		s.first, s.types, s.latest = name, typesOf(p), map[string]*profile.Profile{}
	} else if types := typesOf(p); types != s.types {
		return fmt.Errorf("cannot merge %s, which has %s, with %s, which has %s", s.first, s.types, name, types)
	}
	if process := processOf(p); process != "" && slices.ContainsFunc(p.SampleType, kind.IsLevel) {
		other := s.latest[process]
		if other == nil || End(p) >= End(other) {
			s.latest[process], p = p, other
		}
		if p == nil {
			return nil
		}
		kind.DropLevels(p)
	}
	// Merging when the batch has doubled keeps the time linear.
	const enough = 50_000
	if s.batch, s.added = append(s.batch, p), s.added+len(p.Sample)+len(p.Location); s.added > max(enough, s.merged) && len(s.batch) > 1 {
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

// processOf gives "" for a profile that is not of one process of which the agent has told.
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
