package flat

import (
	"encoding/binary"
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/shared/schema"
)

// Limits end a part. Its last sample may take it past the bytes.
type Limits struct{ Bytes, Samples int }

// Form is what a server wants of a profile.
type Form struct {
	Relabel     func(key, value string) (string, string) // an empty key leaves the label out
	SystemNames bool                                     // they are half of the text
}

// Part has one kind of sample types, and in its tables only what its samples need.
type Part struct {
	Profile
	Kind     string
	From, To int // positions in the whole
	Size     int // an estimate of its bytes, when encoded

	texts map[string]uint64
}

// Next gives the part that begins at a position, or nil at the end. Positions count the samples of
// one kind after another, so they hold whatever the limits. The type samples goes with the first
// kind that a sample has, and so adds up over all kinds.
func (p *Profile) Next(from int, limits Limits, form Form) *Part {
	kinds, counts := kind.Of(p.Head), kind.Counts(p.Head)
	if len(kinds) == 0 {
		kinds = []kind.Kind{{Name: schema.Samples, PeriodType: *p.Head.SampleType[counts], Period: 1}}
	}
	var c *cutter
	var values []int64
	for at := from; at < len(kinds)*len(p.Samples); at++ {
		k, s := at/len(p.Samples), &p.Samples[at%len(p.Samples)]
		values = values[:0]
		if counts >= 0 {
			values = append(values, 0)
			if k == max(0, slices.IndexFunc(kinds, func(k kind.Kind) bool { return k.In(s.Values) })) {
				values[0] = s.Values[counts]
			}
		}
		for _, column := range kinds[k].Columns {
			values = append(values, s.Values[column])
		}
		if slices.ContainsFunc(values, func(v int64) bool { return v != 0 }) {
			if c == nil {
				c = newCutter(p, kinds[k], counts, form)
				c.From = at
			}
			c.add(s, values)
		}
		if c != nil && ((at+1)%len(p.Samples) == 0 || c.Size >= limits.Bytes || len(c.Samples) >= limits.Samples) {
			c.To = at + 1
			return c.Part
		}
	}
	return nil
}

// Text gives the index of a string, which it adds if need be.
func (p *Part) Text(text string) uint64 {
	i, known := p.texts[text]
	if !known {
		i = uint64(len(p.Strings))
		p.texts[text], p.Strings, p.Size = i, append(p.Strings, []byte(text)), p.Size+len(text)+fieldSize
	}
	return i
}

// fieldSize is the usual most that a small field takes.
const fieldSize = 4

type cutter struct {
	*Part
	whole *Profile
	form  Form
	// New indexes by old ones, or 0.
	names, mappings, functions, locations []uint32
	labels                                map[Label]Label
	samples                               map[string]int // by stack and labels
	key                                   []byte
	lines                                 []Line
}

func newCutter(p *Profile, k kind.Kind, counts int, form Form) *cutter {
	head := &profile.Profile{PeriodType: &k.PeriodType, Period: k.Period, TimeNanos: p.Head.TimeNanos, DurationNanos: p.Head.DurationNanos}
	for _, column := range append([]int{counts}, k.Columns...) {
		if column >= 0 {
			head.SampleType = append(head.SampleType, p.Head.SampleType[column])
		}
	}
	// A part of the agent's usual file needs much of it, and one of a huge file no more than this.
	room := func(size int) int { return min(size+1, 1<<14) }
	samples := room(len(p.Samples))
	part := &Part{Kind: k.Name, texts: map[string]uint64{"": 0}, Profile: Profile{
		Head: head, Strings: make([][]byte, 1, room(len(p.Strings))), Mappings: make([]Mapping, 1), Samples: make([]Sample, 0, samples),
		Functions: make([]Function, 1, room(len(p.Functions))), Locations: make([]Location, 1, room(len(p.Locations))),
	}}
	return &cutter{
		Part: part, whole: p, form: form, labels: map[Label]Label{}, samples: make(map[string]int, samples),
		lines: make([]Line, 0, 2*room(len(p.Locations))),
		names: make([]uint32, len(p.Strings)), mappings: make([]uint32, len(p.Mappings)),
		functions: make([]uint32, len(p.Functions)), locations: make([]uint32, len(p.Locations)),
	}
}

// add sums samples that differed only in labels that have been left out.
func (c *cutter) add(s *Sample, values []int64) {
	labels := make([]Label, 0, 8)
	for _, l := range s.Labels {
		if l = c.label(l); l.Key != 0 && !slices.ContainsFunc(labels, func(other Label) bool { return other.Key == l.Key }) && len(labels) < maxLabels {
			labels = append(labels, l)
		}
	}
	slices.SortFunc(labels, func(a, b Label) int { return int(a.Key) - int(b.Key) })
	c.key = c.key[:0]
	for rest := s.Stack; len(rest) > 0; {
		l, size := binary.Uvarint(rest)
		c.key, rest = binary.AppendUvarint(c.key, c.location(l)), rest[size:]
	}
	stack := len(c.key)
	for _, l := range labels {
		for _, n := range [...]uint64{0, l.Key, l.Text, l.Number, l.Unit} {
			c.key = binary.AppendUvarint(c.key, n)
		}
	}
	if i, known := c.samples[string(c.key)]; known {
		for column, v := range values {
			c.Samples[i].Values[column] += v
		}
		return
	}
	c.samples[string(c.key)], c.Samples = len(c.Samples), append(c.Samples, Sample{slices.Clone(c.key[:stack]), slices.Clone(values), slices.Clone(labels)})
	c.Size += len(c.key) + (2+3*len(values)+len(labels))*fieldSize
}

// maxLabels is the most on one sample that Pyroscope takes.
const maxLabels = 100

func (c *cutter) label(old Label) Label {
	l, known := c.labels[old]
	if !known {
		if key, text := c.form.Relabel(string(c.whole.Strings[old.Key]), string(c.whole.Strings[old.Text])); key != "" {
			l = Label{c.Text(key), c.Text(text), old.Number, c.Text(string(c.whole.Strings[old.Unit]))}
		}
		c.labels[old] = l
	}
	return l
}

// name spares the many names of functions the way through a map.
func (c *cutter) name(old uint64) uint64 {
	if text := c.whole.Strings[old]; c.names[old] == 0 && len(text) > 0 {
		c.names[old], c.Strings, c.Size = uint32(len(c.Strings)), append(c.Strings, text), c.Size+len(text)+fieldSize
	}
	return uint64(c.names[old])
}

func (c *cutter) location(old uint64) uint64 {
	if c.locations[old] == 0 {
		l, first := c.whole.Locations[old], len(c.lines)
		for _, line := range l.Lines {
			c.lines = append(c.lines, Line{c.function(line.Function), line.Line, line.Column})
		}
		c.locations[old], c.Locations = uint32(len(c.Locations)), append(c.Locations, Location{c.mapping(l.Mapping), l.Address, c.lines[first:]})
		c.Size += (3 + 3*len(l.Lines)) * fieldSize
	}
	return uint64(c.locations[old])
}

func (c *cutter) function(old uint64) uint64 {
	if c.functions[old] == 0 {
		f := c.whole.Functions[old]
		if !c.form.SystemNames && f.Name != 0 {
			f.SystemName = 0
		}
		c.functions[old], c.Functions = uint32(len(c.Functions)), append(c.Functions, Function{c.name(f.Name), c.name(f.SystemName), c.name(f.File), f.StartLine})
		c.Size += 5 * fieldSize
	}
	return uint64(c.functions[old])
}

func (c *cutter) mapping(old uint64) uint64 {
	if c.mappings[old] == 0 && old != 0 {
		m := c.whole.Mappings[old]
		m.File, m.BuildID = c.name(m.File), c.name(m.BuildID)
		c.mappings[old], c.Mappings = uint32(len(c.Mappings)), append(c.Mappings, m)
		c.Size += 12 * fieldSize
	}
	return uint64(c.mappings[old])
}
