package classfile

import (
	"errors"
	"slices"
)

const longestCode = 0xffff

var (
	errTooLong  = errors.New("its code would pass the JVM's limit of 64 KiB")
	errTooFar   = errors.New("a conditional jump would pass the JVM's limit of 32 KiB")
	errTooLarge = errors.New("its class's constants, or its own locals or handlers, would pass the JVM's limit of 65535")
)

// Edit is the code to insert into a method. Each snippet leaves the stack as it found it, but a pair may carry
// values across its instruction. So the method's StackMapTable stays true, and no other class is needed.
type Edit struct {
	Prologue      Snippet   // runs once, even if a jump leads to the first instruction
	Before, After []Snippet // by instruction; jumps and handlers lead to the start of Before
	Unwind        Snippet   // if any, runs with a Throwable on the stack when that leaves the method
	// Keeps says that Prologue stores a long in local MaxLocals, for all other snippets to read.
	Keeps         bool
	Stack, Locals int // the slots that the snippets need, beyond the method's own
}

// layout has the new offsets: of each Before, and the end, and of each instruction.
type layout struct {
	starts, offsets []int
	far             []bool
}

// Apply changes the method in its class. After an error the method is as it was. Only Unwind needs the flow.
func (c *Code) Apply(e *Edit, flow *Flow) error {
	frames, err := c.readFrames()
	if err != nil {
		return err
	}
	l, err := c.place(e)
	if err != nil {
		return err
	}
	code := slices.Clone(e.Prologue)
	for i := range c.Instructions {
		code = append(c.encode(append(code, e.Before[i]...), i, l), e.After[i]...)
	}
	for i := range frames {
		frames[i].at = l.starts[frames[i].at]
	}
	var table []byte
	for _, h := range c.Handlers {
		table = u2(u2(u2(u2(table, l.starts[h.Start]), l.starts[h.End]), l.starts[h.Target]), h.catches)
	}
	for _, phase := range []Phase{Built, Unbuilt} {
		var rows []byte
		if e.Unwind != nil {
			rows = l.cover(flow, phase, len(code))
		}
		if rows == nil {
			continue
		}
		f := frame{at: len(code), stack: []verifierType{{typeObject, c.class.Pool.addClass("java/lang/Throwable")}}}
		if phase == Unbuilt {
			f.locals = []verifierType{{tag: typeRawThis}}
		}
		frames, table, code = append(frames, f), append(table, rows...), append(append(code, e.Unwind...), byte(Athrow))
	}
	attributes := c.debugTables(l)
	if frames != nil && c.class.Major >= firstWithFrames {
		for i := 0; i < len(frames) && e.Keeps; i++ {
			frames[i].locals = c.withLong(frames[i].locals)
		}
		attributes = append(attributes, Attribute{Data: writeFrames(frames, l.offsets), index: c.class.Pool.addText("StackMapTable")})
	}
	if len(code) > longestCode {
		return errTooLong
	} else if c.class.Pool.Full() || max(c.MaxStack+e.Stack, c.MaxLocals+e.Locals, len(table)/8) > 0xffff {
		return errTooLarge
	}
	out := append(u4(u2(u2(nil, c.MaxStack+e.Stack), c.MaxLocals+e.Locals), len(code)), code...)
	out = appendAttributes(append(u2(out, len(table)/8), table...), attributes)
	c.method.Attributes[slices.IndexFunc(c.method.Attributes, func(a Attribute) bool { return a.Name == "Code" })].Data = out
	return nil
}

// place widens jumps until all reach their targets. A conditional one has no wide form, and a way round
// it would need a frame that the method does not have.
func (c *Code) place(e *Edit) (*layout, error) {
	n := len(c.Instructions)
	l := &layout{make([]int, n+1), make([]int, n), make([]bool, n)}
	for again := true; again; {
		again = false
		pc := len(e.Prologue)
		for i, in := range c.Instructions {
			l.starts[i], l.offsets[i] = pc, pc+len(e.Before[i])
			pc = l.offsets[i] + len(in.raw) + len(e.After[i])
			if l.far[i] {
				pc += 2
			} else if in.Op.switches() {
				pc += padding(l.offsets[i]) - padding(in.pc)
			}
		}
		l.starts[n] = pc
		if pc > longestCode {
			return nil, errTooLong
		}
		for i, in := range c.Instructions {
			if !in.Op.jumps() || in.Op >= GotoW || l.far[i] {
				continue
			}
			if distance := l.starts[in.Targets[0]] - l.offsets[i]; distance != int(int16(distance)) {
				l.far[i], again = true, true
				if !in.Op.In(Goto, Jsr) {
					return nil, errTooFar
				}
			}
		}
	}
	return l, nil
}

func (c *Code) encode(out []byte, i int, l *layout) []byte {
	in := &c.Instructions[i]
	distance := func(k int) int { return l.starts[in.Targets[k]] - l.offsets[i] }
	switch {
	case in.Targets == nil:
		return append(out, in.raw...)
	case l.far[i]:
		return u4(append(out, byte(in.Op-Goto+GotoW)), distance(0))
	case in.Op >= GotoW:
		return u4(append(out, byte(in.Op)), distance(0))
	case in.Op.jumps():
		return u2(append(out, byte(in.Op)), distance(0))
	}
	out = u4(append(append(out, byte(in.Op)), make([]byte, padding(l.offsets[i]))...), distance(0))
	old, header, key := &reader{data: in.raw[1+padding(in.pc)+4:]}, 4, 4
	if in.Op == Tableswitch {
		header, key = 8, 0
	}
	out = append(out, old.bytes(header)...)
	for k := 1; k < len(in.Targets); k++ {
		out = u4(append(out, old.bytes(key + 4)[:key]...), distance(k))
	}
	return out
}

// cover makes rows of the exception table that send all that is thrown in one phase to a handler.
func (l *layout) cover(flow *Flow, phase Phase, handler int) (rows []byte) {
	for i := 0; i < len(flow.Facts); i++ {
		start := i
		for i < len(flow.Facts) && flow.Facts[i].Phase == phase {
			i++
		}
		if i > start {
			rows = u2(u2(u2(u2(rows, l.starts[start]), l.starts[i]), handler), 0)
		}
	}
	return rows
}

// debugTables moves lines and the names of locals. The JVM reads no other attribute of code but its frames.
func (c *Code) debugTables(l *layout) (tables []Attribute) {
	moved := func(pc int) int {
		if pc == 0 {
			return 0
		}
		return l.starts[c.after(pc)]
	}
	for _, a := range c.attributes {
		r := &reader{data: a.Data}
		switch a.Name {
		case "LineNumberTable":
			rows := r.count(4)
			for a.Data = u2(nil, rows); rows > 0; rows-- {
				a.Data = u2(u2(a.Data, min(moved(r.u2()), l.starts[len(c.Instructions)]-1)), r.u2())
			}
		case "LocalVariableTable", "LocalVariableTypeTable":
			rows := r.count(10)
			for a.Data = u2(nil, rows); rows > 0; rows-- {
				start, length := r.u2(), r.u2()
				a.Data = append(u2(u2(a.Data, moved(start)), moved(start+length)-moved(start)), r.bytes(6)...)
			}
		default:
			continue
		}
		tables = append(tables, a)
	}
	return tables
}
