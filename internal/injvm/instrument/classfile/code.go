package classfile

import "slices"

// Code is the body of a method. Positions in it are indexes of instructions.
type Code struct {
	MaxStack, MaxLocals int
	Instructions        []Instruction
	Handlers            []Handler

	class      *Class
	method     *Member
	attributes []Attribute
	indexes    []int32 // one more than the index of the instruction at each offset, or 0
}

// Instruction is one instruction. Loads and stores of locals have their general opcode.
type Instruction struct {
	Op      Op
	Operand int   // a local, a constant, or the type of a newarray
	Targets []int // of a jump; those of a switch begin with its default
	Line    int

	raw []byte
	pc  int
}

// Dimensions is the number of lengths that a multianewarray takes.
func (in *Instruction) Dimensions() int { return int(in.raw[3]) }

// Handler is a row of the exception table.
type Handler struct{ Start, End, Target, catches int }

// Covers reports whether the handler is in force at an instruction.
func (h Handler) Covers(i int) bool { return h.Start <= i && i < h.End }

// Code parses the body of one of c's methods. It is nil if there is none.
func (c *Class) Code(m *Member) (*Code, error) {
	r := &reader{data: find(m.Attributes, "Code")}
	if r.data == nil {
		return nil, nil
	}
	code := &Code{class: c, method: m, MaxStack: r.u2(), MaxLocals: r.u2()}
	body := &reader{data: r.bytes(r.u4())}
	if len(body.data) == 0 || len(body.data) > longestCode {
		return nil, ErrMalformed
	}
	code.indexes, code.Instructions = make([]int32, len(body.data)+1), make([]Instruction, 0, len(body.data)/2+1)
	for body.at < len(body.data) && !body.bad {
		code.indexes[body.at] = int32(len(code.Instructions) + 1)
		code.Instructions = append(code.Instructions, decode(body))
	}
	code.indexes[len(body.data)] = int32(len(code.Instructions) + 1)
	for _, in := range code.Instructions {
		for i, pc := range in.Targets {
			in.Targets[i] = code.instructionAt(r, pc)
		}
	}
	for range r.count(8) {
		code.Handlers = append(code.Handlers, Handler{code.instructionAt(r, r.u2()), code.boundary(r, r.u2()), code.instructionAt(r, r.u2()), r.u2()})
	}
	code.attributes = c.attributes(r)
	if body.bad || !r.done() {
		return nil, ErrMalformed
	}
	code.readLines()
	return code, nil
}

// boundary finds the instruction at an offset, or the end. Any other offset spoils r.
func (c *Code) boundary(r *reader, pc int) int {
	if pc < 0 || pc >= len(c.indexes) || c.indexes[pc] == 0 {
		r.bad = true
		return 0
	}
	return int(c.indexes[pc] - 1)
}

func (c *Code) instructionAt(r *reader, pc int) int {
	if pc == len(c.indexes)-1 {
		pc = -1
	}
	return c.boundary(r, pc)
}

// after is the first instruction at or after an offset. Tables for debuggers may point anywhere.
func (c *Code) after(pc int) int {
	for pc = min(pc, len(c.indexes)-1); c.indexes[pc] == 0; {
		pc++
	}
	return int(c.indexes[pc] - 1)
}

func decode(r *reader) Instruction {
	in := Instruction{pc: r.at}
	in.Op = Op(r.u1())
	switch op := in.Op; {
	case op > JsrW:
		r.bad = true
	case op == Wide:
		in.Op, in.Operand = Op(r.u1()), r.u2()
		if in.Op == Iinc {
			r.u2()
		} else if !in.Op.In(Iload, Aload) && !in.Op.In(Istore, Astore) && in.Op != Ret {
			r.bad = true
		}
	case op.In(Iload0, Aload3):
		in.Op, in.Operand = Iload+(op-Iload0)/4, int(op-Iload0)%4
	case op.In(Istore0, Astore3):
		in.Op, in.Operand = Istore+(op-Istore0)/4, int(op-Istore0)%4
	case op >= GotoW:
		in.Targets = []int{in.pc + r.s4()}
	case op.jumps():
		in.Targets = []int{in.pc + int(int16(r.u2()))}
	case op.switches():
		r.bytes(padding(in.pc))
		in.Targets = []int{in.pc + r.s4()}
		cases, key := r.s4(), 4
		if op == Tableswitch {
			cases, key = r.s4()-cases+1, 0
		}
		for ; cases > 0 && !r.bad; cases-- {
			r.bytes(key)
			in.Targets = append(in.Targets, in.pc+r.s4())
		}
	default:
		in.Operand = r.number(min(op.shape(0), 2))
		r.bytes(max(op.shape(0)-2, 0))
	}
	in.raw = r.data[in.pc:r.at]
	return in
}

// padding aligns the operands of a switch.
func padding(pc int) int { return 3 - pc%4 }

func (c *Code) readLines() {
	for _, a := range c.attributes {
		if a.Name != "LineNumberTable" {
			continue
		}
		r := &reader{data: a.Data}
		for range r.count(4) {
			if i, line := c.after(r.u2()), r.u2(); i < len(c.Instructions) {
				c.Instructions[i].Line = line
			}
		}
	}
	for i := 1; i < len(c.Instructions); i++ {
		if c.Instructions[i].Line == 0 {
			c.Instructions[i].Line = c.Instructions[i-1].Line
		}
	}
}

// Has reports whether an opcode from first to last occurs.
func (c *Code) Has(first, last Op) bool {
	return slices.ContainsFunc(c.Instructions, func(in Instruction) bool { return in.Op.In(first, last) })
}
