package protocol

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"jprof/internal/cli/push/flat"
	"jprof/internal/shared/schema"
	"jprof/internal/shared/wire"
)

// otlp writes version 1 of the profiles signal's development, as in opentelemetry-proto 1.10 and 1.11.
type otlp struct{ labels map[string]string }

const (
	otlpPath = "/v1development/profiles"
	otlpType = "application/x-protobuf"
)

// Fields of the dictionary.
const (
	mappingTable protowire.Number = iota + 1
	locationTable
	functionTable
	linkTable
	stringTable
	attributeTable
	stackTable
)

// Fields of AnyValue.
const textValue, numberValue = 1, 3

func (otlp) path() string { return otlpPath }

func (otlp) headers(h http.Header) {
	h.Set("Content-Type", otlpType)
	h.Set("Content-Encoding", "gzip")
}

func (otlp) form(string) flat.Form {
	return flat.Form{SystemNames: true, Relabel: func(key, value string) (string, string) {
		if key == schema.ThreadLabel {
			key = "thread.name"
		}
		return key, value
	}}
}

func (d otlp) encode(o Origin, part *flat.Part) []byte {
	const resourceField, dictionaryField, childField = 1, 2, 2
	return gzipped(func(out wire.Message) wire.Message {
		dict := newDictionary(part, out)
		scope := wire.Message{}.Bytes(1, wire.Message{}.Text(1, "jprof"))
		identities := dict.identities()
		// Viewers show the first, and a kind's last type is its amount.
		for column := len(part.Head.SampleType) - 1; column >= 0; column-- {
			if p := otlpProfile(part, column, identities, o.id(part, column)); p != nil {
				scope = scope.Bytes(childField, p)
			}
		}
		tables := dict.finish()
		head := wire.Message{}.Bytes(resourceField, wire.Message{}.Bytes(1, d.resource(o)).Bytes(childField, scope))
		return slices.Insert(tables, 0, head.Length(dictionaryField, len(tables))...)
	})
}

func (d otlp) resource(o Origin) (m wire.Message) {
	attribute := func(key string, value wire.Message) { m = m.Bytes(1, wire.Message{}.Text(1, key).Bytes(2, value)) }
	labels := map[string]string{"service.name": o.Service, "host.name": o.Host}
	maps.Copy(labels, d.labels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] != "" {
			attribute(key, wire.Message{}.Text(textValue, labels[key]))
		}
	}
	if _, given := labels["process.pid"]; o.PID != 0 && !given {
		attribute("process.pid", wire.Message{}.Number(numberValue, uint64(o.PID)))
	}
	return m
}

// otlpProfile has one sample type. It is nil if no sample has any of that.
func otlpProfile(part *flat.Part, column int, identities []wire.Message, id []byte) (p wire.Message) {
	const typeField, sampleField, timeField, durationField, periodTypeField, periodField, idField, valuesField = 1, 2, 3, 4, 5, 6, 7, 4
	var m, value wire.Message
	for i, s := range part.Samples {
		if s.Values[column] != 0 {
			value = value[:0].Packed(uint64(s.Values[column]))
			m = append(m[:0], identities[i]...).Bytes(valuesField, value)
			p = p.Bytes(sampleField, m)
		}
	}
	if p == nil {
		return nil
	}
	head, t := part.Head, part.Head.SampleType[column]
	p = p.Bytes(typeField, m[:0].Numbers(1, part.Text(t.Type), part.Text(t.Unit)))
	p = p.Fixed(timeField, uint64(max(head.TimeNanos, 0))).Numbers(durationField, uint64(max(head.DurationNanos, 0)))
	p = p.Bytes(periodTypeField, m[:0].Numbers(1, part.Text(head.PeriodType.Type), part.Text(head.PeriodType.Unit)))
	return p.Numbers(periodField, uint64(head.Period)).Bytes(idField, id)
}

// dictionary adds the tables that pprof lacks.
type dictionary struct {
	*flat.Part
	encoded    wire.Message
	attributes map[flat.Label]uint64
}

func newDictionary(part *flat.Part, room wire.Message) *dictionary {
	const traceID, spanID = 16, 8
	m := room.Bytes(attributeTable, nil).Bytes(stackTable, nil)
	m = m.Bytes(linkTable, wire.Message{}.Bytes(1, make([]byte, traceID)).Bytes(2, make([]byte, spanID)))
	return &dictionary{part, m, map[flat.Label]uint64{}}
}

func (d *dictionary) attribute(l flat.Label) uint64 {
	if d.attributes[l] == 0 {
		value := wire.Message{}.Number(numberValue, l.Number)
		if l.Text != 0 {
			value = wire.Message{}.Bytes(textValue, d.Strings[l.Text])
		}
		d.attributes[l] = uint64(len(d.attributes) + 1)
		d.encoded = d.encoded.Bytes(attributeTable, wire.Message{}.Number(1, l.Key).Bytes(2, value).Numbers(3, l.Unit))
	}
	return d.attributes[l]
}

// identities gives the stack and the attributes of each sample.
func (d *dictionary) identities() []wire.Message {
	all, stacks := make([]wire.Message, len(d.Samples)), make(map[string]uint64, len(d.Samples))
	stacks[""] = 0
	var list, m wire.Message
	for i, s := range d.Samples {
		stack, known := stacks[string(s.Stack)]
		if !known {
			stack, m = uint64(len(stacks)), m[:0].Bytes(1, s.Stack)
			stacks[string(s.Stack)], d.encoded = stack, d.encoded.Bytes(stackTable, m)
		}
		list = list[:0]
		for _, l := range s.Labels {
			list = list.Packed(d.attribute(l))
		}
		all[i] = make(wire.Message, 0, 8+len(list)).Numbers(1, stack).Bytes(2, list)
	}
	return all
}

var frameTypes = map[string]string{schema.JavaMapping: "jvm", schema.StubMapping: "jvm", schema.KernelMapping: "kernel"}

func (d *dictionary) finish() wire.Message {
	const lineField, attributesField = 3, 4
	m, inner := make(wire.Message, 0, 256), make(wire.Message, 0, 256)
	frameType := make([]wire.Message, len(d.Mappings))
	for i, f := range d.Mappings {
		if i > 0 {
			l := flat.Label{Key: d.Text("profile.frame.type"), Text: d.Text(cmp.Or(frameTypes[string(d.Strings[f.File])], "native"))}
			frameType[i] = wire.Message{}.Bytes(attributesField, wire.Message{}.Packed(d.attribute(l)))
		}
		d.encoded = d.encoded.Bytes(mappingTable, m[:0].Numbers(1, f.Start, f.Limit, f.Offset, f.File))
	}
	for _, l := range d.Locations {
		m = m[:0].Numbers(1, l.Mapping, l.Address)
		for _, line := range l.Lines {
			inner = inner[:0].Numbers(1, line.Function, uint64(max(int64(line.Line), 0)), line.Column)
			m = m.Bytes(lineField, inner)
		}
		d.encoded = d.encoded.Bytes(locationTable, append(m, frameType[l.Mapping]...))
	}
	for _, f := range d.Functions {
		m = m[:0].Numbers(1, f.Name, f.SystemName, f.File, f.StartLine)
		d.encoded = d.encoded.Bytes(functionTable, m)
	}
	for _, text := range d.Strings {
		d.encoded = d.encoded.Bytes(stringTable, text)
	}
	return d.encoded
}

// accepted reads a partial success, after which nothing may be sent again.
func (otlp) accepted(contentType string, body []byte) *Failure {
	if contentType != otlpType && len(body) > 0 {
		return &Failure{Verdict: Misdirected, text: "it does not answer as OTLP says" + checkAddress}
	}
	var rejected uint64
	partial := wire.Reader{Body: wire.Find(body, 1)}
	if partial.Numbers(&rejected); rejected != 0 {
		return &Failure{Verdict: Refused, text: fmt.Sprintf("it has rejected %d profiles", rejected), reason: string(wire.Find(partial.Body, 2))}
	}
	return nil
}

func (otlp) reason(contentType string, body []byte) string {
	if contentType != otlpType {
		return ""
	}
	return string(wire.Find(body, 2)) // of google.rpc.Status
}
