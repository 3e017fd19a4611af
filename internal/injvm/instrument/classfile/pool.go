package classfile

import "strings"

// Tags of constants.
const (
	tagText       = 1
	tagInteger    = 3
	tagLong       = 5
	tagDouble     = 6
	tagClass      = 7
	tagField      = 9
	tagMethod     = 10
	tagNameType   = 12
	tagHandle     = 15
	mostConstants = 0xffff
)

var constantSizes = [...]int{3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}

// constant has the bytes that follow its tag, and the length of a text. The slot after a long has tag 0.
type constant struct {
	tag  byte
	data string
}

// Pool is a constant pool. A look-up of what is not there gives "".
type Pool struct {
	constants []constant
	added     map[constant]int
	methods   map[Ref]int
}

// Ref names a field or a method. That of an invokedynamic has no class.
type Ref struct{ Class, Name, Descriptor string }

func (p *Pool) read(r *reader) {
	count := r.u2()
	p.constants = make([]constant, 1, 1+min(count, len(r.data)))
	for len(p.constants) < count && !r.bad {
		tag, size := r.u1(), 0
		switch {
		case tag == tagText:
			size = r.u2()
		case tag < len(constantSizes) && constantSizes[tag] != 0:
			size = constantSizes[tag]
		default:
			r.bad = true
		}
		p.constants = append(p.constants, constant{byte(tag), string(r.bytes(size))})
		if tag == tagLong || tag == tagDouble {
			p.constants = append(p.constants, constant{})
		}
	}
	r.bad = r.bad || len(p.constants) != count
}

func (p *Pool) write(out []byte) []byte {
	out = u2(out, len(p.constants))
	for _, c := range p.constants {
		if c.tag == tagText {
			out = append(u2(append(out, c.tag), len(c.data)), c.data...)
		} else if c.tag != 0 {
			out = append(append(out, c.tag), c.data...)
		}
	}
	return out
}

func (p *Pool) at(i int) constant {
	if i >= len(p.constants) {
		return constant{}
	}
	return p.constants[i]
}

// link is the index that a constant has at an offset.
func (c constant) link(at int) int {
	if c.tag == tagText || at+2 > len(c.data) {
		return 0
	}
	return int(c.data[at])<<8 | int(c.data[at+1])
}

// Text is in the JVM's modified UTF-8.
func (p *Pool) Text(i int) string {
	if c := p.at(i); c.tag == tagText {
		return c.data
	}
	return ""
}

// Class is the name of a class, or the descriptor of an array type.
func (p *Pool) Class(i int) string { return p.Text(p.at(i).link(0)) }

// Ref looks up the operand of a field access or a call.
func (p *Pool) Ref(i int) Ref {
	c := p.at(i)
	member := p.at(c.link(2))
	ref := Ref{Name: p.Text(member.link(0)), Descriptor: p.Text(member.link(2))}
	if c.tag < tagNameType {
		ref.Class = p.Class(c.link(0))
	}
	return ref
}

// FieldHandles lists the fields that the class makes method handles for, as a record does.
func (p *Pool) FieldHandles() (fields []Ref) {
	for _, c := range p.constants {
		if c.tag == tagHandle && p.at(c.link(1)).tag == tagField {
			fields = append(fields, p.Ref(c.link(1)))
		}
	}
	return fields
}

// Rename changes every text.
func (p *Pool) Rename(names *strings.Replacer) {
	for i, c := range p.constants {
		if c.tag == tagText {
			p.constants[i].data = names.Replace(c.data)
		}
	}
}

// add gives 0 when there is no room, after which Full is true.
func (p *Pool) add(tag byte, data []byte) int {
	c := constant{tag, string(data)}
	if p.added[c] == 0 && !p.Full() {
		if p.added == nil {
			p.added = map[constant]int{}
		}
		p.added[c], p.constants = len(p.constants), append(p.constants, c)
	}
	return p.added[c]
}

// Full reports whether a constant may have found no room.
func (p *Pool) Full() bool { return len(p.constants) >= mostConstants }

func (p *Pool) addText(text string) int  { return p.add(tagText, []byte(text)) }
func (p *Pool) addClass(name string) int { return p.add(tagClass, u2(nil, p.addText(name))) }

// AddMethod returns the index of a reference to a class's method.
func (p *Pool) AddMethod(m Ref) int {
	index, ok := p.methods[m]
	if !ok {
		member := p.add(tagNameType, u2(u2(nil, p.addText(m.Name)), p.addText(m.Descriptor)))
		index = p.add(tagMethod, u2(u2(nil, p.addClass(m.Class)), member))
		if p.methods == nil {
			p.methods = map[Ref]int{}
		}
		p.methods[m] = index
	}
	return index
}
