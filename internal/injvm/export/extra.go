package export

import (
	"maps"
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/wire"
	"jprof/internal/unwind/frames"
)

// extraIDs holds the ids that the samples of Update.Header use. Those samples are not in the tree, so
// their functions have no number in its table.
type extraIDs struct {
	functions map[frames.Function]uint32
	locations map[extraLocation]uint32
}

type extraLocation struct{ mapping, function, line uint64 }

// shareFunctions lets extra samples use the functions that the tree's samples have defined.
func (e *encoder) shareFunctions() {
	if e.extra.functions == nil {
		e.extra = extraIDs{map[frames.Function]uint32{}, map[extraLocation]uint32{}}
	}
	for number, id := range e.functions.of {
		if id != 0 {
			e.extra.functions[e.names.table.Function(uint32(number))] = id
		}
	}
}

// extraLocation takes a location with one line. It is Java's if it has a mapping, and otherwise a marker.
func (e *encoder) extraLocation(l *profile.Location) uint64 {
	line := l.Line[0]
	f := frames.Function{Name: line.Function.Name, SystemName: line.Function.SystemName, File: line.Function.Filename}
	if e.extra.functions[f] == 0 {
		e.extra.functions[f] = e.defineFunction(f)
	}
	key := extraLocation{function: uint64(e.extra.functions[f]), line: uint64(line.Line)}
	if l.Mapping != nil {
		key.mapping = e.mapping(mappingKey{kind: frames.Java})
	}
	if e.extra.locations[key] == 0 {
		e.extra.locations[key] = e.locations.next()
		e.body = e.body[:0].Numbers(1, uint64(e.extra.locations[key]), key.mapping)
		e.body = appendMessage(e.body, wire.LineField, key.function, key.line)
		e.definitions = e.definitions.Bytes(wire.LocationField, e.body)
	}
	return uint64(e.extra.locations[key])
}

func (e *encoder) extraSample(to wire.Message, s *profile.Sample) wire.Message {
	e.list = e.list[:0]
	for _, l := range s.Location {
		e.list = e.list.Packed(e.extraLocation(l))
	}
	var labels wire.Message
	for _, key := range slices.Sorted(maps.Keys(s.Label)) {
		for _, value := range s.Label[key] {
			labels = appendMessage(labels, wire.LabelField, e.text(key), e.text(value))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.NumLabel)) {
		for i, value := range s.NumLabel[key] {
			labels = appendMessage(labels, wire.LabelField, e.text(key), 0, uint64(value), e.text(s.NumUnit[key][i]))
		}
	}
	return e.finishSample(to, s.Value, labels)
}
