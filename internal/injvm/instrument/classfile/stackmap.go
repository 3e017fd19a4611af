package classfile

import "slices"

// Tags of the verifier's types.
const (
	typeTop     = 0
	typeDouble  = 3
	typeLong    = 4
	typeRawThis = 6
	typeObject  = 7 // with a constant
	typeRaw     = 8 // with the position of its new
)

// Kinds of frame.
const (
	frameSameItem     = 64
	frameReserved     = 128
	frameSameItemWide = 247
	frameSameWide     = 251
	frameFull         = 255
)

const firstWithFrames = 50

type verifierType struct{ tag, operand int }

// frame is a row of a StackMapTable, in full.
type frame struct {
	at            int
	locals, stack []verifierType
}

func (c *Code) readFrames() ([]frame, error) {
	r := &reader{data: find(c.attributes, "StackMapTable")}
	if r.data == nil {
		return nil, nil
	}
	types := func(n int) (list []verifierType) {
		for ; n > 0 && !r.bad; n-- {
			t := verifierType{tag: r.u1()}
			switch t.tag {
			case typeObject:
				t.operand = r.u2()
			case typeRaw:
				t.operand = c.instructionAt(r, r.u2())
			}
			list = append(list, t)
		}
		return list
	}
	frames, locals, pc := make([]frame, r.count(1)), c.parameterTypes(), -1
	if len(frames)*c.MaxLocals > mostWork/16 {
		return nil, errTooComplex
	}
	for i := range frames {
		kind, stack := r.u1(), []verifierType(nil)
		if kind < frameReserved {
			pc += 1 + kind%frameSameItem
		} else {
			pc += 1 + r.u2()
		}
		switch {
		case kind < frameSameItem:
		case kind < frameReserved || kind == frameSameItemWide:
			stack = types(1)
		case kind < frameSameItemWide || frameSameWide-kind > len(locals):
			r.bad = true
		case kind <= frameSameWide:
			locals = locals[:len(locals)-(frameSameWide-kind)]
		case kind < frameFull:
			locals = slices.Concat(locals, types(kind-frameSameWide))
		default:
			locals = types(r.u2())
			stack = types(r.u2())
		}
		frames[i] = (frame{c.instructionAt(r, pc), locals, stack})
		if r.bad || len(locals) > c.MaxLocals {
			return nil, ErrMalformed
		}
	}
	return frames, nil
}

// parameterTypes is the frame that the table starts from.
func (c *Code) parameterTypes() (locals []verifierType) {
	pool := &c.class.Pool
	if c.method.Name == "<init>" && c.class.Super != "" {
		locals = append(locals, verifierType{tag: typeRawThis})
	} else if c.method.Access&Static == 0 && c.method.Name != "<clinit>" {
		locals = append(locals, verifierType{typeObject, pool.addClass(c.class.Name)})
	}
	parameters, _ := Signature(c.method.Descriptor)
	for _, p := range parameters {
		t := verifierType{tag: [...]int{Int: 1, Float: 2, Double: typeDouble, Long: typeLong, Reference: typeObject, Void: typeTop}[TypeOf(p)]}
		if t.tag == typeObject && p[0] == 'L' && len(p) > 1 {
			p = p[1 : len(p)-1]
		}
		if t.tag == typeObject {
			t.operand = pool.addClass(p)
		}
		locals = append(locals, t)
	}
	return locals
}

// withLong adds a long in the slot after the method's own locals.
func (c *Code) withLong(locals []verifierType) []verifierType {
	slots := len(locals)
	for _, t := range locals {
		if t.tag == typeLong || t.tag == typeDouble {
			slots++
		}
	}
	return slices.Concat(locals, make([]verifierType, max(c.MaxLocals-slots, 0)), []verifierType{{tag: typeLong}})
}

// writeFrames takes frames whose positions are offsets, and the offset of each instruction.
func writeFrames(frames []frame, offsets []int) []byte {
	out, last := u2(nil, len(frames)), frame{at: -1}
	types := func(list []verifierType) {
		out = u2(out, len(list))
		for _, t := range list {
			out = append(out, byte(t.tag))
			switch t.tag {
			case typeObject:
				out = u2(out, t.operand)
			case typeRaw:
				out = u2(out, offsets[t.operand])
			}
		}
	}
	for i, f := range frames {
		if i > 0 && f.stack == nil && slices.Equal(f.locals, last.locals) {
			out = u2(append(out, frameSameWide), f.at-last.at-1)
		} else {
			out = u2(append(out, frameFull), f.at-last.at-1)
			types(f.locals)
			types(f.stack)
		}
		last = f
	}
	return out
}
