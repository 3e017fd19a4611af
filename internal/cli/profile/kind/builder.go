package kind

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Options adapt a profile to its receiver. The zero value changes nothing.
type Options struct {
	// Relabel gives a label's new key and value. An empty key drops the label. For a numeric label it
	// gets an empty value.
	Relabel         func(key, value string) (string, string)
	MaxLabels       int // on one sample
	MaxDepth        int // in locations. A deeper stack has a marker in place of its middle.
	DropSystemNames bool
}

// Builder copies samples of one kind into a new profile, with only the locations, functions and
// mappings that they need. The copy has valid UTF-8, and ids that run from 1. The source is only read,
// so several builders can share it.
type Builder struct {
	Profile *profile.Profile
	Size    int // an upper estimate of the profile's encoded bytes, before compression

	kind    Kind
	options Options
	labels  labelSets

	// The copies, by the ids of their originals.
	mappings  []*profile.Mapping
	functions []*profile.Function
	locations []uint32 // their new ids
	truncated uint32   // the id of the marker, once there is one
	files     map[string]bool
	samples   map[string]*profile.Sample // by stack and labels

	// Reused from one sample to the next.
	values []int64
	stack  []uint32 // ids in the new profile
	key    []byte

	free struct {
		samples   slab[profile.Sample]
		stacks    slab[*profile.Location]
		values    slab[int64]
		locations slab[profile.Location]
		lines     slab[profile.Line]
		functions slab[profile.Function]
	}
}

// slab hands out parts of larger allocations.
type slab[T any] []T

func (s *slab[T]) take(count int) []T {
	if len(*s) < count {
		*s = make([]T, max(16*min(count, 1024), count, 256))
	}
	taken := (*s)[:count:count]
	*s = (*s)[count:]
	return taken
}

// fieldSize is the most that a field with a small number takes.
const fieldSize = 4

// NewBuilder starts with no samples. The source's ids must run from 1, as those of a loaded profile do.
func NewBuilder(source *profile.Profile, k Kind, o Options) *Builder {
	p := &profile.Profile{PeriodType: copyType(&k.PeriodType), Period: k.Period, TimeNanos: source.TimeNanos, DurationNanos: source.DurationNanos}
	if k.counts >= 0 {
		p.SampleType = append(p.SampleType, copyType(source.SampleType[k.counts]))
	}
	for _, column := range k.columns {
		p.SampleType = append(p.SampleType, copyType(source.SampleType[column]))
	}
	const usualSize = 4096 // a builder may take only a small part of a huge source
	b := &Builder{
		Profile: p, kind: k, options: o, labels: newLabelSets(o),
		files: make(map[string]bool, min(len(source.Function)/4, usualSize)), samples: make(map[string]*profile.Sample, min(len(source.Sample), usualSize)),
		mappings:  make([]*profile.Mapping, len(source.Mapping)+1),
		functions: make([]*profile.Function, len(source.Function)+1),
		locations: make([]uint32, len(source.Location)+1),
	}
	if len(source.Mapping) > 0 {
		b.mapping(source.Mapping[0]) // pprof takes the first for the program's own
	}
	return b
}

// Add skips a sample that has nothing of the kind. It sums those that have the same stack and labels.
func (b *Builder) Add(s *profile.Sample) {
	b.values = b.kind.appendValues(b.values[:0], s.Value)
	if !slices.ContainsFunc(b.values, func(v int64) bool { return v != 0 }) {
		return
	}
	labels, textSize := b.labels.of(s)
	b.copyStack(s.Location)
	b.key = binary.AppendUvarint(b.key[:0], uint64(labels.id))
	for _, id := range b.stack {
		b.key = binary.AppendUvarint(b.key, uint64(id))
	}
	if same := b.samples[string(b.key)]; same != nil {
		for column, v := range b.values {
			same.Value[column] += v
		}
		return
	}
	copied := &b.free.samples.take(1)[0]
	copied.Label, copied.NumLabel, copied.NumUnit = labels.texts, labels.numbers, labels.units
	copied.Location, copied.Value = b.free.stacks.take(len(b.stack)), b.free.values.take(len(b.values))
	copy(copied.Value, b.values)
	for i, id := range b.stack {
		copied.Location[i] = b.Profile.Location[id-1]
	}
	b.samples[string(b.key)], b.Profile.Sample = copied, append(b.Profile.Sample, copied)
	b.Size += textSize + len(b.key) + (2+3*len(b.values)+2*len(labels.texts)+5*len(labels.numbers))*fieldSize
}

// copyStack keeps both ends of a stack that is too deep, so that self time stays with the leaf and
// total time with the entry points.
func (b *Builder) copyStack(stack []*profile.Location) {
	b.stack = b.stack[:0]
	if depth := b.options.MaxDepth; depth > 0 && len(stack) > depth {
		for _, l := range stack[:depth/2] {
			b.stack = append(b.stack, b.location(l))
		}
		if b.truncated == 0 {
			marker := b.addFunction(&profile.Function{Name: schema.Truncated})
			b.truncated = b.addLocation(&profile.Location{Line: []profile.Line{{Function: marker}}})
		}
		b.stack = append(b.stack, b.truncated)
		stack = stack[len(stack)-(depth-len(b.stack)):]
	}
	for _, l := range stack {
		b.stack = append(b.stack, b.location(l))
	}
}

// location gives the id of a location's copy.
func (b *Builder) location(l *profile.Location) uint32 {
	if b.locations[l.ID] == 0 {
		b.locations[l.ID] = b.copyLocation(l)
	}
	return b.locations[l.ID]
}

func (b *Builder) copyLocation(l *profile.Location) uint32 {
	copied := &b.free.locations.take(1)[0]
	copied.Mapping, copied.Address, copied.IsFolded, copied.Line = b.mapping(l.Mapping), l.Address, l.IsFolded, b.free.lines.take(len(l.Line))
	for i, line := range l.Line {
		copied.Line[i] = profile.Line{Function: b.function(line.Function), Line: line.Line, Column: line.Column}
	}
	return b.addLocation(copied)
}

func (b *Builder) addLocation(l *profile.Location) uint32 {
	b.Profile.Location = append(b.Profile.Location, l)
	l.ID = uint64(len(b.Profile.Location))
	b.Size += (3 + 3*len(l.Line)) * fieldSize
	return uint32(l.ID)
}

func (b *Builder) function(f *profile.Function) *profile.Function {
	if b.functions[f.ID] == nil {
		copied := &b.free.functions.take(1)[0]
		copied.Name, copied.Filename, copied.StartLine = validText(f.Name), validText(f.Filename), f.StartLine
		if !b.options.DropSystemNames || f.Name == "" {
			copied.SystemName = validText(f.SystemName)
		}
		b.functions[f.ID] = b.addFunction(copied)
	}
	return b.functions[f.ID]
}

func (b *Builder) addFunction(f *profile.Function) *profile.Function {
	b.Profile.Function = append(b.Profile.Function, f)
	f.ID = uint64(len(b.Profile.Function))
	b.Size += len(f.Name) + len(f.SystemName) + 7*fieldSize
	if !b.files[f.Filename] {
		b.files[f.Filename] = true
		b.Size += len(f.Filename) + fieldSize
	}
	return f
}

func (b *Builder) mapping(m *profile.Mapping) *profile.Mapping {
	if m == nil {
		return nil
	}
	if b.mappings[m.ID] == nil {
		copied := *m
		copied.ID, copied.File, copied.BuildID = uint64(len(b.Profile.Mapping)+1), validText(m.File), validText(m.BuildID)
		b.mappings[m.ID], b.Profile.Mapping = &copied, append(b.Profile.Mapping, &copied)
		b.Size += len(m.File) + len(m.BuildID) + 14*fieldSize
	}
	return b.mappings[m.ID]
}

func copyType(t *profile.ValueType) *profile.ValueType {
	return &profile.ValueType{Type: validText(t.Type), Unit: validText(t.Unit)}
}

// validText is needed because servers refuse a protocol buffer with a string that is not UTF-8.
func validText(text string) string {
	if utf8.ValidString(text) { // several times as fast as ToValidUTF8
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
