package export

import (
	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"jprof/cct"
	"jprof/internal/shared/schema"
	"jprof/internal/shared/wire"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/native"
)

// encoder defines each thing when a sample first needs it. Ids run from 1, in that order.
type encoder struct {
	names    Names
	labelsOf Speller
	latest   cct.Labels
	labels   wire.Message // of latest

	strings              map[string]uint64
	mappings             map[mappingKey]uint64
	locations, functions ids
	definitions          wire.Message // that are not in the file yet
	body, list           wire.Message
}

// ids gives pprof's id of each of the table's numbers, or 0.
type ids struct {
	of   []uint32
	last uint32
}

func (i *ids) cover(n int) { i.of = append(i.of, make([]uint32, n-len(i.of))...) }

func (i *ids) add(number uint32) uint64 {
	i.last++
	i.of[number] = i.last
	return uint64(i.last)
}

type mappingKey struct {
	kind    frames.Kind
	library *native.Library
}

func newEncoder() *encoder {
	e := &encoder{strings: map[string]uint64{}, mappings: map[mappingKey]uint64{}}
	e.text("")
	e.mapping(mappingKey{kind: frames.Java}) // pprof takes the first for the program
	return e
}

func (e *encoder) begin(u Update) {
	e.names, e.labelsOf, e.labels = u.Names, u.Labels, e.labels[:0]
	e.locations.cover(u.Names.table.Len())
	e.functions.cover(u.Names.table.Functions())
}

// appendMessage adds a message that has only numbers.
func appendMessage(to wire.Message, field protowire.Number, values ...uint64) wire.Message {
	return to.Bytes(field, make(wire.Message, 0, 64).Numbers(1, values...))
}

func (e *encoder) end() { e.names, e.labelsOf = Names{}, nil }

func (e *encoder) text(s string) uint64 {
	index, ok := e.strings[s]
	if !ok {
		index = uint64(len(e.strings))
		e.strings[s], e.definitions = index, e.definitions.Text(wire.StringField, s)
	}
	return index
}

var mappingFiles = map[frames.Kind]string{
	frames.Java: schema.JavaMapping, frames.Stub: schema.StubMapping, frames.Kernel: schema.KernelMapping,
}

func (e *encoder) mapping(key mappingKey) uint64 {
	id := e.mappings[key]
	if id == 0 && key.kind != frames.Marker {
		path := mappingFiles[key.kind]
		if key.library != nil {
			path = frames.Text(key.library.Path)
		}
		id = uint64(len(e.mappings) + 1)
		file := e.text(path)
		// The four flags tell pprof that there is nothing left to look up.
		e.mappings[key], e.definitions = id, appendMessage(e.definitions, wire.MappingField, id, 0, 0, 0, file, 0, 1, 1, 1, 1)
	}
	return id
}

func (e *encoder) function(number uint32) uint64 {
	if e.functions.of[number] == 0 {
		f := e.names.table.Function(number)
		name, systemName, file := e.text(f.Name), e.text(f.SystemName), e.text(f.File)
		e.definitions = appendMessage(e.definitions, wire.FunctionField, e.functions.add(number), name, systemName, file)
	}
	return uint64(e.functions.of[number])
}

func (e *encoder) defineLocation(id frames.ID) {
	named := e.names.Frame(id)
	if e.locations.of[named] == 0 {
		f := e.names.table.Frame(named)
		e.body = e.body[:0].Numbers(1, e.locations.add(named), e.mapping(mappingKey{f.Kind, f.Library}))
		for _, line := range f.Lines {
			e.body = appendMessage(e.body, wire.LineField, e.function(line.Function), uint64(line.Number))
		}
		e.definitions = e.definitions.Bytes(wire.LocationField, e.body)
	}
	e.locations.of[id] = e.locations.of[named]
}

func (e *encoder) sample(to wire.Message, tree *cct.Excerpt, cell cct.Cell) wire.Message {
	e.list = e.list[:0]
	for node := cell.Node; node != cct.Root; {
		var id frames.ID
		if node, id = tree.Parent(node); e.locations.of[id] == 0 {
			e.defineLocation(id)
		}
		e.list = e.list.Packed(uint64(e.locations.of[id]))
	}
	e.body, e.list = e.body[:0].Bytes(wire.StackField, e.list), e.list[:0]
	for _, v := range cell.Values {
		e.list = e.list.Packed(uint64(v))
	}
	e.body = append(e.body.Bytes(wire.ValuesField, e.list), e.labelSet(cell.Labels)...)
	return to.Bytes(wire.SampleField, e.body)
}

// labelSet keeps only the latest, which most samples share with the one before.
func (e *encoder) labelSet(id cct.Labels) wire.Message {
	if id != e.latest || len(e.labels) == 0 {
		e.latest, e.labels = id, e.labels[:0]
		e.labelsOf(id, func(key, value string) {
			e.labels = appendMessage(e.labels, wire.LabelField, e.text(key), e.text(value))
		})
	}
	return e.labels
}

func (e *encoder) header(p *profile.Profile) (to wire.Message) {
	for _, t := range p.SampleType {
		to = appendMessage(to, wire.SampleTypeField, e.text(t.Type), e.text(t.Unit))
	}
	to = appendMessage(to, wire.PeriodTypeField, e.text(p.PeriodType.Type), e.text(p.PeriodType.Unit))
	for _, comment := range p.Comments {
		to = to.Numbers(wire.CommentField, e.text(comment))
	}
	to = to.Numbers(wire.TimeField, uint64(p.TimeNanos), uint64(p.DurationNanos))
	to = to.Numbers(wire.PeriodField, uint64(p.Period))
	return to.Numbers(wire.DefaultTypeField, e.text(p.DefaultSampleType))
}
