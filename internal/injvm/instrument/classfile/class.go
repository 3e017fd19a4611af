// Package classfile reads Java class files, follows the flow of their methods, and writes them back
// with code inserted. It never needs to read another class.
package classfile

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Access flags.
const (
	Private = 0x0002
	Static  = 0x0008
)

// Newest is the last major version whose format is known: that of JDK 27.
const Newest = 71

// ErrMalformed is the error for a class that no JVM would load.
var ErrMalformed = errors.New("malformed class file")

// Class is a parsed class file. Only its pool and the code of its methods can be changed.
type Class struct {
	Major           int
	Name, Super     string // as in java/util/HashMap
	Interfaces      []string
	Source          string
	Fields, Methods []Member
	Pool            Pool

	version, middle, rest []byte // before the pool, between it and the methods, and after them
}

// Member is a field or a method.
type Member struct {
	Access           int
	Name, Descriptor string
	Attributes       []Attribute

	header []byte
}

// Attribute is an attribute whose content has not been parsed.
type Attribute struct {
	Name  string
	Data  []byte
	index int
}

// Parse reads a class file. The result refers to data.
func Parse(data []byte) (*Class, error) {
	r, c := &reader{data: data}, &Class{}
	if r.u4() != 0xcafebabe {
		return nil, ErrMalformed
	}
	r.u2()
	c.Major, c.version = r.u2(), data[:r.at]
	if c.Major > Newest {
		return nil, fmt.Errorf("class file version %d is newer than jprof knows", c.Major)
	}
	c.Pool.read(r)
	start := r.at
	r.u2()
	c.Name, c.Super = c.Pool.Class(r.u2()), c.Pool.Class(r.u2())
	for range r.count(2) {
		c.Interfaces = append(c.Interfaces, c.Pool.Class(r.u2()))
	}
	c.Fields = c.members(r)
	c.middle = data[start:r.at]
	c.Methods = c.members(r)
	c.rest = data[r.at:]
	c.Source = c.Pool.Text((&reader{data: find(c.attributes(r), "SourceFile")}).u2())
	if !r.done() || c.Name == "" {
		return nil, ErrMalformed
	}
	return c, nil
}

func (c *Class) members(r *reader) []Member {
	members := make([]Member, r.count(8))
	for i := range members {
		start, m := r.at, &members[i]
		m.Access, m.Name, m.Descriptor = r.u2(), c.Pool.Text(r.u2()), c.Pool.Text(r.u2())
		m.header = r.data[start:r.at]
		m.Attributes = c.attributes(r)
	}
	return members
}

func (c *Class) attributes(r *reader) []Attribute {
	attributes := make([]Attribute, r.count(6))
	for i := range attributes {
		index := r.u2()
		attributes[i] = Attribute{c.Pool.Text(index), r.bytes(r.u4()), index}
	}
	return attributes
}

func find(attributes []Attribute, name string) []byte {
	for _, a := range attributes {
		if a.Name == name {
			return a.Data
		}
	}
	return nil
}

// Annotated reports whether the member's first annotations without elements include one of this type.
func (c *Class) Annotated(m *Member, descriptor string) bool {
	r := &reader{data: find(m.Attributes, "RuntimeVisibleAnnotations")}
	for range r.count(4) {
		if c.Pool.Text(r.u2()) == descriptor {
			return true
		} else if r.u2() != 0 {
			break
		}
	}
	return false
}

// Bytes writes the class file.
func (c *Class) Bytes() []byte {
	out := c.Pool.write(append([]byte(nil), c.version...))
	out = u2(append(out, c.middle...), len(c.Methods))
	for _, m := range c.Methods {
		out = appendAttributes(append(out, m.header...), m.Attributes)
	}
	return append(out, c.rest...)
}

func appendAttributes(out []byte, attributes []Attribute) []byte {
	out = u2(out, len(attributes))
	for _, a := range attributes {
		out = append(u4(u2(out, a.index), len(a.Data)), a.Data...)
	}
	return out
}

func u2(out []byte, v int) []byte { return binary.BigEndian.AppendUint16(out, uint16(v)) }
func u4(out []byte, v int) []byte { return binary.BigEndian.AppendUint32(out, uint32(v)) }

// reader gives zeros past the end of its data, and remembers that.
type reader struct {
	data []byte
	at   int
	bad  bool
}

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.data)-r.at {
		r.bad = true
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

func (r *reader) number(size int) (v int) {
	for _, b := range r.bytes(size) {
		v = v<<8 | int(b)
	}
	return v
}

func (r *reader) u1() int { return r.number(1) }
func (r *reader) u2() int { return r.number(2) }
func (r *reader) u4() int { return r.number(4) }
func (r *reader) s4() int { return int(int32(r.u4())) }

// count reads the length of a table whose rows take at least size bytes.
func (r *reader) count(size int) int {
	n := r.u2()
	if n*size > len(r.data)-r.at {
		r.bad = true
		return 0
	}
	return n
}

func (r *reader) done() bool { return !r.bad && r.at == len(r.data) }
