// Package model is the one view of a pprof profile that every report reads: selected samples as
// stacks of frames, their sums by method or other group, and their calling-context tree.
package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Limits on stacks, counted with their inlined frames.
const (
	MaxDepth  = 100_000
	MaxFrames = 200_000_000
)

// ErrTooManyFrames refuses a profile past those limits.
var ErrTooManyFrames = fmt.Errorf("the profile is too large: the limits are %d frames in a stack and %d in all", MaxDepth, MaxFrames)

// Profile holds the selected samples of a profile.
type Profile struct {
	Types    []Type
	Selected int // index in Types
	Frames   []Frame
	Samples  []Sample
	Whole    int64 // the sum of the selected type before any filter
	JITAndGC int64 // the part of Whole in their threads, or -1 if the profile has no thread kinds
	Period   int64 // in the selected type's unit, or 0 if unknown
	Duration time.Duration
	Comments []string

	foldsWaits  bool
	allocPeriod int64 // bytes to a sample of allocations
	counts      int   // index in Types of the raw number of samples, or -1
}

// Sample is a stack and its values.
type Sample struct {
	Stack      []int32 // indexes in Frames, root first, never empty
	Values     []int64
	Thread     string
	ThreadKind string
	Labels     map[string][]string
	Waiting    bool // its wall time is not that of a running thread
}

// New builds the model of the samples that s selects. It changes p.
func New(p *profile.Profile, s Selection) (*Profile, error) {
	if err := p.RemoveUninteresting(); err != nil {
		return nil, err
	}
	selected, err := s.typeIndex(p)
	if err != nil {
		return nil, err
	}
	sums := make([]int64, len(p.SampleType))
	if err := AddTotals(sums, p); err != nil {
		return nil, err
	}
	m := &Profile{Selected: selected, Whole: sums[selected], Duration: time.Duration(p.DurationNanos), Comments: p.Comments}
	for _, t := range p.SampleType {
		m.Types = append(m.Types, Type{t.Type, t.Unit})
	}
	m.JITAndGC = sumJITAndGC(p, selected)
	m.counts, m.allocPeriod = m.TypeIndex(schema.Samples), 512<<10
	if p.PeriodType != nil && p.PeriodType.Unit == "bytes" && p.Period > 0 {
		m.allocPeriod = p.Period
	}
	if p.PeriodType != nil && p.PeriodType.Unit == m.Type().Unit {
		m.Period = max(p.Period, 0)
	}
	if err := s.Apply(p); err != nil {
		return nil, err
	}
	if err := m.addSamples(p); err != nil {
		return nil, err
	}
	m.foldsWaits = !s.Unfolded
	if m.foldsWaits {
		m.foldIdle()
	}
	return m, nil
}

// AddTotals adds the absolute values of each sample type to sums, and fails if one overflows. Once
// that has passed, no sum of any of the same values needs a check.
func AddTotals(sums []int64, p *profile.Profile) error {
	for _, s := range p.Sample {
		for i, v := range s.Value {
			if v == math.MinInt64 || Abs(v) > math.MaxInt64-sums[i] {
				return fmt.Errorf("the %s values add up to more than 64 bits can hold", p.SampleType[i].Type)
			}
			sums[i] += Abs(v)
		}
	}
	return nil
}

func sumJITAndGC(p *profile.Profile, sampleType int) int64 {
	sum := int64(-1)
	for _, s := range p.Sample {
		switch label(s, schema.ThreadKindLabel) {
		case "":
		case schema.JITThread, schema.GCThread:
			sum = max(sum, 0) + Abs(s.Value[sampleType])
		default:
			sum = max(sum, 0)
		}
	}
	return sum
}

func (m *Profile) addSamples(p *profile.Profile) error {
	// Ids are renumbered in order of use, and the frames of location n are those from starts[n-1] to
	// starts[n]. So no name that only a filtered sample has can reach a report.
	for _, l := range p.Location {
		l.ID = 0
	}
	starts := []int32{0}
	noStack := []*profile.Location{{Line: []profile.Line{{Function: &profile.Function{Name: "[no stack]"}}}}}
	size := 0
	for _, s := range p.Sample {
		if len(s.Location) == 0 {
			s.Location = noStack
		}
		depth := 0
		for _, l := range s.Location {
			if l.ID == 0 {
				m.Frames = appendFrames(m.Frames, l)
				l.ID, starts = uint64(len(starts)), append(starts, int32(len(m.Frames)))
			}
			depth += int(starts[l.ID] - starts[l.ID-1])
		}
		size += depth
		if depth > MaxDepth || size > MaxFrames {
			return ErrTooManyFrames
		}
	}
	stacks := make([]int32, 0, size)
	m.Samples = make([]Sample, len(p.Sample))
	for i, s := range p.Sample {
		from := len(stacks)
		for _, l := range slices.Backward(s.Location) {
			for f := starts[l.ID-1]; f < starts[l.ID]; f++ {
				stacks = append(stacks, f)
			}
		}
		m.Samples[i] = Sample{
			Stack: slices.Clip(stacks[from:]), Values: s.Value, Labels: labelsOf(s),
			Thread: cmp.Or(label(s, schema.ThreadLabel), "[no thread]"), ThreadKind: label(s, schema.ThreadKindLabel),
			Waiting: cmp.Or(label(s, schema.StateLabel), schema.Running) != schema.Running,
		}
	}
	return nil
}

func label(s *profile.Sample, key string) string {
	if values := s.Label[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Type is the selected sample type.
func (m *Profile) Type() Type { return m.Types[m.Selected] }

// TypeIndex finds a sample type by name, or gives -1.
func (m *Profile) TypeIndex(name string) int {
	return slices.IndexFunc(m.Types, func(t Type) bool { return t.Name == name })
}

// Comment gives the value of the first comment of the form "key: value".
func (m *Profile) Comment(key string) string { return Comment(m.Comments, key) }

// Comment gives the value of the first of the comments that has the form "key: value", or "".
func Comment(comments []string, key string) string {
	for _, comment := range comments {
		if value, ok := strings.CutPrefix(comment, key+": "); ok {
			return value
		}
	}
	return ""
}

// Value is the sample's value of the selected type.
func (m *Profile) Value(s Sample) int64 { return s.Values[m.Selected] }

// Total sums the selected type over the selected samples.
func (m *Profile) Total() int64 {
	var total int64
	for _, s := range m.Samples {
		total += Abs(m.Value(s))
	}
	return total
}

// Count is how many times s was observed. Where the profile does not say, it is the number of
// periods in the value, and failing that, once.
func (m *Profile) Count(s Sample) int64 {
	value := Abs(m.Value(s))
	switch {
	case value == 0:
		return 0
	case m.Type().Name == schema.InuseSpace || m.Type().Name == schema.InuseObjects:
		return m.liveCount(s)
	case m.counts >= 0:
		return max(Abs(s.Values[m.counts]), 1)
	case m.Period > 0:
		return max(value/m.Period, 1)
	}
	return 1
}

// liveCount estimates the sampled objects that are alive. The raw count is of all that were allocated.
func (m *Profile) liveCount(s Sample) int64 {
	space, objects := m.TypeIndex(schema.InuseSpace), m.TypeIndex(schema.InuseObjects)
	if space < 0 || objects < 0 {
		return 1
	}
	return max(min(Abs(s.Values[space])/m.allocPeriod, Abs(s.Values[objects])), 1)
}

// EffectiveCount is the number of equally heavy samples that would be as noisy as these (Kish).
func (m *Profile) EffectiveCount() float64 {
	var sum, squares float64
	for _, s := range m.Samples {
		if v := math.Abs(float64(m.Value(s))); v > 0 {
			sum += v
			squares += v * v / float64(m.Count(s))
		}
	}
	if sum == 0 {
		return 0
	}
	return sum * sum / squares
}

// CheckAreas refuses a profile whose values cannot be read as parts of a whole.
func (m *Profile) CheckAreas() error {
	if slices.ContainsFunc(m.Samples, func(s Sample) bool { return slices.Min(s.Values) < 0 }) {
		return errors.New("the profile has negative values, as a difference of profiles does; give the two originals to jprof diff")
	}
	if m.Total() == 0 {
		return fmt.Errorf("the profile has no %s samples", m.Type().Name)
	}
	return nil
}
