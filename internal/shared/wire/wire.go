// Package wire writes protocol buffer fields, for the agent's pprof encoder and for the few fields
// of Pyroscope's request. Generated code would add megabytes to every JVM.
package wire

import "google.golang.org/protobuf/encoding/protowire"

// Message is an encoded message. Its methods append to it, as the built-in append does.
type Message []byte

// Bytes appends a length-delimited field.
func (m Message) Bytes(field protowire.Number, body []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), body)
}

// Text appends a string field.
func (m Message) Text(field protowire.Number, text string) Message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), text)
}

// Number appends a varint field, even if it is zero.
func (m Message) Number(field protowire.Number, v uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), v)
}

// Numbers appends varint fields with consecutive field numbers, and leaves out those that are zero.
func (m Message) Numbers(first protowire.Number, values ...uint64) Message {
	for i, v := range values {
		if v != 0 {
			m = m.Number(first+protowire.Number(i), v)
		}
	}
	return m
}

// Packed appends a number to the body of a packed repeated field.
func (m Message) Packed(v uint64) Message { return protowire.AppendVarint(m, v) }
