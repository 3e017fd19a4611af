package export

import (
	"encoding/binary"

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
	table *frames.Table // the one whose numbers the ids stand for

	names    Names
	labelsOf LabelIterator
	width    int // the number of sample types
	latest   cct.Labels
	labels   wire.Message // of latest

	strings              map[string]uint64 // those that may repeat
	stringCount          uint64
	mappings             map[mappingKey]uint64
	locations, functions ids
	definitions          wire.Message // that are not in the file yet
	body, list           wire.Message
	extra                extraIDs
}

// ids maps the numbers of a frames.Table to pprof's ids. It gives 0 for what is not defined yet.
type ids struct {
	of   []uint32
	last uint32
}

func (i *ids) cover(n int) { i.of = append(i.of, make([]uint32, n-len(i.of))...) }

func (i *ids) next() uint32 {
	i.last++
	return i.last
}

type mappingKey struct {
	kind    frames.Kind
	library *native.Library
}

func newEncoder(table *frames.Table) *encoder {
	e := &encoder{table: table, strings: map[string]uint64{}, mappings: map[mappingKey]uint64{}}
	e.definitions = make(wire.Message, 0, bufferSize)
	e.text("")
	e.mapping(mappingKey{kind: frames.Java}) // pprof takes the first for the program
	return e
}

func (e *encoder) begin(u Update) {
	e.names, e.labelsOf, e.labels = u.Names, u.Labels, e.labels[:0]
	e.width = len(u.Header.SampleType)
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
		index = e.newText(s)
		e.strings[s] = index
	}
	return index
}

// newText adds a string without looking for an equal one, which pprof does not require.
func (e *encoder) newText(s string) uint64 {
	if s == "" && e.stringCount > 0 {
		return 0
	}
	e.definitions = e.definitions.Text(wire.StringField, s)
	e.stringCount++
	return e.stringCount - 1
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
		e.functions.of[number] = e.defineFunction(e.names.table.Function(number))
	}
	return uint64(e.functions.of[number])
}

func (e *encoder) defineFunction(f frames.Function) uint32 {
	// Only overloads share a name, so a search for an equal one would seldom pay.
	id, name, systemName, file := e.functions.next(), e.newText(f.Name), e.newText(f.SystemName), e.text(f.File)
	e.definitions = appendMessage(e.definitions, wire.FunctionField, uint64(id), name, systemName, file)
	return id
}

func (e *encoder) defineLocation(id frames.ID) {
	named := e.names.Frame(id)
	if e.locations.of[named] == 0 {
		f := e.names.table.Frame(named)
		e.locations.of[named] = e.locations.next()
		e.body = e.body[:0].Numbers(1, uint64(e.locations.of[named]), e.mapping(mappingKey{f.Kind, f.Library}))
		for _, line := range f.Lines {
			e.body = appendMessage(e.body, wire.LineField, e.function(line.Function), uint64(line.Number))
		}
		e.definitions = e.definitions.Bytes(wire.LocationField, e.body)
	}
	e.locations.of[id] = e.locations.of[named]
}

func (e *encoder) sample(to wire.Message, tree *cct.Excerpt, cell cct.Cell) wire.Message {
	stack := e.list[:0]
	for node := cell.Node; node != cct.Root; {
		var id frames.ID
		if node, id = tree.Parent(node); e.locations.of[id] == 0 {
			e.defineLocation(id)
		}
		stack = binary.AppendUvarint(stack, uint64(e.locations.of[id]))
	}
	e.list = stack
	return e.finishSample(to, cell.Values, e.labelSet(cell.Labels))
}

// finishSample appends a sample whose locations are in e.list. The sample types beyond values get 0.
func (e *encoder) finishSample(to wire.Message, values []int64, labels wire.Message) wire.Message {
	e.body, e.list = e.body[:0].Bytes(wire.StackField, e.list), e.list[:0]
	for _, v := range values {
		e.list = e.list.Packed(uint64(v))
	}
	for range e.width - len(values) {
		e.list = e.list.Packed(0)
	}
	e.body = append(e.body.Bytes(wire.ValuesField, e.list), labels...)
	return to.Bytes(wire.SampleField, e.body)
}

// labelSet encodes a set of labels. It caches the latest, since most samples have that of the one before.
func (e *encoder) labelSet(id cct.Labels) wire.Message {
	if id != e.latest || len(e.labels) == 0 {
		e.latest, e.labels = id, e.labels[:0]
		e.labelsOf(id, func(key, value string) {
			e.labels = appendMessage(e.labels, wire.LabelField, e.text(key), e.text(value))
		})
	}
	return e.labels
}

func (e *encoder) header(to wire.Message, p *profile.Profile) wire.Message {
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
