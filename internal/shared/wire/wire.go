// Package wire reads and writes the fields of protocol buffers, where generated code would weigh or
// cost too much. It imports nothing of ours.
package wire

import (
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is the result of reading what is no message. One that is cut short gives io.ErrUnexpectedEOF.
var ErrMalformed = errors.New("it is not a protocol buffer")

// Reader visits the fields of a message.
type Reader struct {
	Rest []byte
	Err  error

	Field protowire.Number
	Value uint64 // of a varint
	Body  []byte // nil unless the field has a length
}

// Next moves to the next field. It is false at the end, and after an error.
func (r *Reader) Next() bool {
	if len(r.Rest) == 0 {
		return false
	}
	// Most fields have a tag of one byte, and a value or a length of one.
	if b := r.Rest; len(b) >= 2 && b[0]|b[1] < 0x80 && b[0] >= 1<<3 {
		switch wireType, end := protowire.Type(b[0]&7), 2+int(b[1]); {
		case wireType == protowire.VarintType:
			r.Field, r.Value, r.Body, r.Rest = protowire.Number(b[0]>>3), uint64(b[1]), nil, b[2:]
			return true
		case wireType == protowire.BytesType && end <= len(b):
			r.Field, r.Value, r.Body, r.Rest = protowire.Number(b[0]>>3), 0, b[2:end], b[end:]
			return true
		}
	}
	field, wireType, size := protowire.ConsumeTag(r.Rest)
	r.Field, r.Value, r.Body = field, 0, nil
	if size > 0 {
		switch r.Rest = r.Rest[size:]; wireType {
		case protowire.VarintType:
			r.Value, size = protowire.ConsumeVarint(r.Rest)
		case protowire.BytesType:
			r.Body, size = protowire.ConsumeBytes(r.Rest)
		case protowire.Fixed32Type, protowire.Fixed64Type:
			size = protowire.ConsumeFieldValue(field, wireType, r.Rest)
		default:
			r.Rest, r.Err = nil, ErrMalformed
			return false
		}
	}
	if size < 0 {
		if r.Rest, r.Err = nil, ErrMalformed; errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF) {
			r.Err = io.ErrUnexpectedEOF
		}
		return false
	}
	r.Rest = r.Rest[size:]
	return true
}

// List appends the numbers of a repeated field, packed or not.
func (r *Reader) List(to []uint64) []uint64 {
	if r.Body == nil {
		return append(to, r.Value)
	}
	for rest := r.Body; len(rest) > 0; {
		v, size := protowire.ConsumeVarint(rest)
		if size < 0 {
			r.Rest, r.Err = nil, ErrMalformed
			break
		}
		to, rest = append(to, v), rest[size:]
	}
	return to
}

// Numbers reads the first fields of the message that r has stopped at.
func (r *Reader) Numbers(fields ...*uint64) {
	inner := Reader{Rest: r.Body}
	for inner.Next() {
		if int(inner.Field) <= len(fields) {
			*fields[inner.Field-1] = inner.Value
		}
	}
	r.Close(&inner)
}

// Close takes on the error of a reader of one of r's fields.
func (r *Reader) Close(inner *Reader) {
	if inner.Err != nil {
		r.Rest, r.Err = nil, inner.Err
	}
}

// Find gives the body of a field, or nil.
func Find(message []byte, field protowire.Number) []byte {
	for r := (Reader{Rest: message}); r.Next(); {
		if r.Field == field {
			return r.Body
		}
	}
	return nil
}

// Message is one that is being written.
type Message []byte

// Bytes appends a field that has a length.
func (m Message) Bytes(field protowire.Number, body []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), body)
}

// Length begins a field whose body follows.
func (m Message) Length(field protowire.Number, size int) Message {
	return Message(protowire.AppendTag(m, field, protowire.BytesType)).Packed(uint64(size))
}

// Text appends a string.
func (m Message) Text(field protowire.Number, text string) Message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), text)
}

// Number appends a varint, even if it is zero.
func (m Message) Number(field protowire.Number, v uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), v)
}

// Numbers fills consecutive fields, and leaves out those that are zero.
func (m Message) Numbers(first protowire.Number, values ...uint64) Message {
	for i, v := range values {
		if v != 0 {
			m = m.Number(first+protowire.Number(i), v)
		}
	}
	return m
}

// Fixed appends a fixed64.
func (m Message) Fixed(field protowire.Number, v uint64) Message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), v)
}

// Packed appends a number to the body of a packed field.
func (m Message) Packed(v uint64) Message { return protowire.AppendVarint(m, v) }
