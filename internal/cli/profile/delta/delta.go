// Package delta gives the part of a recording that lies between two of its profiles.
package delta

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
)

// Since returns what has been recorded in now and not in before, which may be nil. It changes neither.
func Since(before, now *profile.Profile) (*profile.Profile, error) {
	if before == nil {
		return now.Copy(), nil
	}
	negative := before.Copy()
	kind.DropGauges(negative)
	followFolds(negative, now)
	for _, s := range negative.Sample {
		for i := range s.Value {
			s.Value[i] = -s.Value[i]
		}
	}
	p, err := profile.Merge([]*profile.Profile{withTypesOf(before, now), negative})
	if err != nil {
		return nil, fmt.Errorf("cannot subtract the earlier part of the recording: %w", err)
	}
	if slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool { return slices.Min(s.Value) < 0 }) {
		cancelNegatives(p)
		p = p.Compact()
	}
	p.TimeNanos, p.DurationNanos = before.TimeNanos+before.DurationNanos, now.DurationNanos-before.DurationNanos
	p.Comments = append(slices.Clone(now.Comments), "shared: this is part of a longer recording, which the other comments describe")
	return p, nil
}

// withTypesOf leaves out the types that exact tracing adds to a final profile, which are of the whole run.
func withTypesOf(before, now *profile.Profile) *profile.Profile {
	n := len(before.SampleType)
	if len(now.SampleType) <= n {
		return now
	}
	p := now.Copy()
	p.SampleType, p.DefaultSampleType = p.SampleType[:n], before.DefaultSampleType
	for _, s := range p.Sample {
		s.Value = s.Value[:n]
	}
	return p
}

// cancelNegatives removes negative values. The agent moves old weight to a longer stack when it learns native
// frames, and to a shorter one when it folds cold contexts. So a deficit is taken from the stacks
// of the same thread that share the most frames with it, which keeps each total.
func cancelNegatives(p *profile.Profile) {
	groups := map[string][]*profile.Sample{}
	for _, s := range p.Sample {
		key := fmt.Sprint(s.Label, s.NumLabel)
		groups[key] = append(groups[key], s)
	}
	for i := range p.SampleType {
		var left int64
		for _, group := range groups {
			left += cancelBelow(group, 0, i)
		}
		subtract(p.Sample, i, left)
	}
}

// cancelBelow takes samples that share depth frames, and returns the deficit that they cannot cover.
func cancelBelow(samples []*profile.Sample, depth, value int) (deficit int64) {
	if !slices.ContainsFunc(samples, func(s *profile.Sample) bool { return s.Value[value] < 0 }) {
		return 0
	}
	frame := func(s *profile.Sample) uint64 {
		if depth >= len(s.Location) {
			return 0
		}
		return s.Location[len(s.Location)-1-depth].ID
	}
	slices.SortStableFunc(samples, func(a, b *profile.Sample) int { return cmp.Compare(frame(a), frame(b)) })
	for rest := samples; len(rest) > 0; {
		n := 1
		for n < len(rest) && frame(rest[n]) == frame(rest[0]) {
			n++
		}
		if n > 1 && frame(rest[0]) != 0 {
			deficit += cancelBelow(rest[:n], depth+1, value)
		}
		rest = rest[n:]
	}
	for _, s := range samples {
		deficit -= min(s.Value[value], 0)
		s.Value[value] = max(s.Value[value], 0)
	}
	return subtract(samples, value, deficit)
}

// subtract takes up to amount from the samples, and returns what is still missing.
func subtract(samples []*profile.Sample, value int, amount int64) int64 {
	for _, s := range samples {
		taken := min(amount, s.Value[value])
		s.Value[value], amount = s.Value[value]-taken, amount-taken
	}
	return amount
}
