package journal

import (
	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of pprof's outer message. Those of the inner ones are numbered in the order in which
// their values are given here.
const (
	sampleTypeField protowire.Number = iota + 1
	sampleField
	mappingField
	locationField
	functionField
	stringField
	_
	_
	timeField
	durationField
	periodTypeField
	periodField
	commentField
	defaultTypeField
)

// encoder differs from pprof's own in that what it has defined keeps its number from one profile to the next.
type encoder struct {
	numbers     map[protowire.Number]map[string]uint64 // of strings, mappings, locations and functions
	definitions []byte
}

func newEncoder() encoder {
	e := encoder{numbers: map[protowire.Number]map[string]uint64{stringField: {}, mappingField: {}, locationField: {}, functionField: {}}}
	e.text("")
	return e
}

func (e *encoder) takeDefinitions() (definitions []byte) {
	definitions, e.definitions = e.definitions, nil
	return definitions
}

func appendBytes(to []byte, field protowire.Number, body []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), body)
}

// appendNumbers fills consecutive fields.
func appendNumbers(to []byte, first protowire.Number, values ...uint64) []byte {
	for i, v := range values {
		if v != 0 {
			to = protowire.AppendVarint(protowire.AppendTag(to, first+protowire.Number(i), protowire.VarintType), v)
		}
	}
	return to
}

func (e *encoder) text(s string) uint64 {
	known := e.numbers[stringField]
	index, ok := known[s]
	if !ok {
		index = uint64(len(known))
		known[s], e.definitions = index, appendBytes(e.definitions, stringField, []byte(s))
	}
	return index
}

// define gives the id of a message, whose body has every field but the first, which is that id.
func (e *encoder) define(field protowire.Number, body []byte) uint64 {
	known := e.numbers[field]
	id, ok := known[string(body)]
	if !ok {
		id = uint64(len(known) + 1)
		known[string(body)], e.definitions = id, appendBytes(e.definitions, field, append(appendNumbers(nil, 1, id), body...))
	}
	return id
}

func (e *encoder) mapping(m *profile.Mapping) uint64 {
	if m == nil {
		return 0
	}
	bit := protowire.EncodeBool
	return e.define(mappingField, appendNumbers(nil, 2, m.Start, m.Limit, m.Offset, e.text(m.File), e.text(m.BuildID),
		bit(m.HasFunctions), bit(m.HasFilenames), bit(m.HasLineNumbers), bit(m.HasInlineFrames)))
}

func (e *encoder) location(l *profile.Location, functions map[*profile.Function]uint64) uint64 {
	const lineField = 4
	body := appendNumbers(nil, 2, e.mapping(l.Mapping), l.Address)
	for _, line := range l.Line {
		body = appendBytes(body, lineField, appendNumbers(nil, 1, functions[line.Function], uint64(line.Line)))
	}
	return e.define(locationField, body)
}

func (e *encoder) samples(to []byte, p *profile.Profile) []byte {
	const stackField, valuesField = 1, 2
	for _, m := range p.Mapping {
		e.mapping(m) // in order: pprof takes the first for the program
	}
	functions, locations := make(map[*profile.Function]uint64, len(p.Function)), make(map[*profile.Location]uint64, len(p.Location))
	for _, f := range p.Function {
		functions[f] = e.define(functionField, appendNumbers(nil, 2, e.text(f.Name), e.text(f.SystemName), e.text(f.Filename), uint64(f.StartLine)))
	}
	for _, l := range p.Location {
		locations[l] = e.location(l, functions)
	}
	var body, list []byte
	for _, s := range p.Sample {
		list = list[:0]
		for _, l := range s.Location {
			list = protowire.AppendVarint(list, locations[l])
		}
		body, list = appendBytes(body[:0], stackField, list), list[:0]
		for _, v := range s.Value {
			list = protowire.AppendVarint(list, uint64(v))
		}
		body = e.labels(appendBytes(body, valuesField, list), s)
		to = appendBytes(to, sampleField, body)
	}
	return to
}

func (e *encoder) labels(to []byte, s *profile.Sample) []byte {
	const labelField = 3
	for key, values := range s.Label {
		for _, v := range values {
			to = appendBytes(to, labelField, appendNumbers(nil, 1, e.text(key), e.text(v)))
		}
	}
	for key, values := range s.NumLabel {
		for i, v := range values {
			var unit uint64
			if i < len(s.NumUnit[key]) {
				unit = e.text(s.NumUnit[key][i])
			}
			to = appendBytes(to, labelField, appendNumbers(nil, 1, e.text(key), 0, uint64(v), unit))
		}
	}
	return to
}

func (e *encoder) header(p *profile.Profile) (to []byte) {
	appendType := func(field protowire.Number, t *profile.ValueType) {
		to = appendBytes(to, field, appendNumbers(nil, 1, e.text(t.Type), e.text(t.Unit)))
	}
	for _, t := range p.SampleType {
		appendType(sampleTypeField, t)
	}
	if p.PeriodType != nil {
		appendType(periodTypeField, p.PeriodType)
	}
	for _, comment := range p.Comments {
		to = appendNumbers(to, commentField, e.text(comment))
	}
	to = appendNumbers(to, timeField, uint64(p.TimeNanos))
	to = appendNumbers(to, durationField, uint64(p.DurationNanos))
	to = appendNumbers(to, periodField, uint64(p.Period))
	return appendNumbers(to, defaultTypeField, e.text(p.DefaultSampleType))
}
