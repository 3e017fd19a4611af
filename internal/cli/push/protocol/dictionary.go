package protocol

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/google/pprof/profile"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"

	"jprof/internal/shared/schema"
)

// dictionary has the tables that the profiles of an OTLP request share. Entry 0 of each table is the
// zero value, so a pprof id that runs from 1 is an index.
type dictionary struct {
	tables *profilespb.ProfilesDictionary
	// For each sample of the pprof profile.
	stackOf      []int32
	attributesOf [][]int32

	strings    map[string]int32
	attributes map[attribute]int32
}

// attribute has a text, or else a number.
type attribute struct {
	key, text, unit string
	number          int64
}

var frameTypes = map[string]string{schema.JavaMapping: "jvm", schema.StubMapping: "jvm", schema.KernelMapping: "kernel"}

func newDictionary(p *profile.Profile) *dictionary {
	const traceIDSize, spanIDSize = 16, 8
	d := &dictionary{
		strings: make(map[string]int32, 2*len(p.Function)), attributes: map[attribute]int32{},
		tables: &profilespb.ProfilesDictionary{
			MappingTable: newTable[profilespb.Mapping](len(p.Mapping)), LocationTable: newTable[profilespb.Location](len(p.Location)),
			FunctionTable: newTable[profilespb.Function](len(p.Function)), AttributeTable: newTable[profilespb.KeyValueAndUnit](0), StackTable: newTable[profilespb.Stack](0),
			LinkTable: []*profilespb.Link{{TraceId: make([]byte, traceIDSize), SpanId: make([]byte, spanIDSize)}},
		},
	}
	d.text("")
	frameType := make([][]int32, len(p.Mapping)+1)
	for _, m := range p.Mapping {
		to := d.tables.MappingTable[m.ID]
		to.MemoryStart, to.MemoryLimit, to.FileOffset, to.FilenameStrindex = m.Start, m.Limit, m.Offset, d.text(m.File)
		frameType[m.ID] = []int32{d.attribute(attribute{key: "profile.frame.type", text: cmp.Or(frameTypes[m.File], "native")})}
	}
	for _, f := range p.Function {
		to := d.tables.FunctionTable[f.ID]
		to.NameStrindex, to.SystemNameStrindex, to.FilenameStrindex, to.StartLine = d.text(f.Name), d.text(f.SystemName), d.text(f.Filename), f.StartLine
	}
	for _, l := range p.Location {
		to := d.tables.LocationTable[l.ID]
		to.Address, to.Lines = l.Address, make([]*profilespb.Line, len(l.Line))
		for i, line := range l.Line {
			to.Lines[i] = &profilespb.Line{FunctionIndex: int32(line.Function.ID), Line: max(line.Line, 0), Column: line.Column}
		}
		if l.Mapping != nil {
			to.MappingIndex, to.AttributeIndices = int32(l.Mapping.ID), frameType[l.Mapping.ID]
		}
	}
	d.addStacks(p.Sample)
	for _, s := range p.Sample {
		d.attributesOf = append(d.attributesOf, d.labels(s))
	}
	return d
}

// newTable gives entry 0 and so many more, all zero.
func newTable[Entry any](count int) []*Entry {
	entries, table := make([]Entry, count+1), make([]*Entry, count+1)
	for i := range table {
		table[i] = &entries[i]
	}
	return table
}

func (d *dictionary) addStacks(samples []*profile.Sample) {
	stacks := map[string]int32{"": 0}
	var key []byte
	for _, s := range samples {
		indexes := make([]int32, len(s.Location))
		key = key[:0]
		for i, l := range s.Location {
			indexes[i], key = int32(l.ID), binary.AppendUvarint(key, l.ID)
		}
		stack, known := stacks[string(key)]
		if !known {
			stack = int32(len(stacks))
			stacks[string(key)], d.tables.StackTable = stack, append(d.tables.StackTable, &profilespb.Stack{LocationIndices: indexes})
		}
		d.stackOf = append(d.stackOf, stack)
	}
}

// labels converts those of a sample, in the order of their keys so that a request is reproducible.
func (d *dictionary) labels(s *profile.Sample) []int32 {
	all := make([]attribute, 0, 8)
	for key, texts := range s.Label {
		all = append(all, attribute{key: key, text: texts[0]})
	}
	for key, numbers := range s.NumLabel {
		all = append(all, attribute{key: key, number: numbers[0], unit: s.NumUnit[key][0]})
	}
	slices.SortFunc(all, func(a, b attribute) int { return cmp.Compare(a.key, b.key) })
	indexes := make([]int32, len(all))
	for i, a := range all {
		indexes[i] = d.attribute(a)
	}
	return indexes
}

func (d *dictionary) attribute(a attribute) int32 {
	index, known := d.attributes[a]
	if !known {
		value := numberValue(a.number)
		if a.text != "" {
			value = textValue(a.text)
		}
		index = int32(len(d.tables.AttributeTable))
		d.attributes[a] = index
		d.tables.AttributeTable = append(d.tables.AttributeTable, &profilespb.KeyValueAndUnit{KeyStrindex: d.text(a.key), Value: value, UnitStrindex: d.text(a.unit)})
	}
	return index
}

func (d *dictionary) text(text string) int32 {
	index, known := d.strings[text]
	if !known {
		index = int32(len(d.tables.StringTable))
		d.strings[text], d.tables.StringTable = index, append(d.tables.StringTable, text)
	}
	return index
}

func (d *dictionary) valueType(t *profile.ValueType) *profilespb.ValueType {
	return &profilespb.ValueType{TypeStrindex: d.text(t.Type), UnitStrindex: d.text(t.Unit)}
}

func textValue(text string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: text}}
}

func numberValue(number int64) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: number}}
}
