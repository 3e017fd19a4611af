package classfile

import (
	"errors"
	"slices"
)

// mostWork bounds the analyses of a method, in steps. No method of the JDK's reaches it.
const mostWork = 1 << 26

var errTooComplex = errors.New("its control flow is too complex")

// Block is a run of instructions that is entered only at its start, under one set of handlers.
type Block struct {
	Start, End    int
	Next, Catches []int // blocks
	Before        []int // the reachable blocks that lead here, in either way
}

// blocks splits the code. A subroutine is taken to return to the instruction after its call.
func (c *Code) blocks() ([]Block, error) {
	number := make([]int, len(c.Instructions)+1)
	number[0] = 1
	for i, in := range c.Instructions {
		for _, target := range in.Targets {
			number[target] = 1
		}
		if in.Targets != nil || in.Op.ends() {
			number[i+1] = 1
		}
	}
	for _, h := range c.Handlers {
		number[h.Start], number[h.End], number[h.Target] = 1, 1, 1
	}
	var blocks []Block
	for i := range c.Instructions {
		if number[i] == 1 {
			blocks = append(blocks, Block{Start: i})
		}
		number[i], blocks[len(blocks)-1].End = len(blocks)-1, i+1
	}
	if len(blocks)*(len(c.Handlers)+c.MaxLocals+c.MaxStack) > mostWork/4 {
		return nil, errTooComplex
	}
	for i := range blocks {
		b := &blocks[i]
		last := &c.Instructions[b.End-1]
		if !last.Op.ends() && i+1 < len(blocks) {
			b.Next = append(b.Next, i+1)
		}
		for _, target := range last.Targets {
			b.Next = append(b.Next, number[target])
		}
		for _, h := range c.Handlers {
			if h.Covers(b.Start) {
				b.Catches = append(b.Catches, number[h.Target])
			}
		}
	}
	return blocks, nil
}

// Value says what is known of a slot. A positive one is an object that awaits its constructor, made by the
// instruction whose index is one less.
type Value int32

// Other values.
const (
	Unknown Value = 0
	This    Value = -1 // in a constructor
	RawThis Value = -2 // before its call of another constructor
)

// Raw reports whether the verifier forbids passing the value on.
func (v Value) Raw() bool { return v > 0 || v == RawThis }

// Phase says how far a constructor has come, which decides what a handler around an instruction must look like.
type Phase byte

// Phases.
const (
	Unreachable Phase = iota
	Built             // and all of any other method
	Unbuilt           // local 0 is RawThis
	Building          // no handler would pass the verifier
)

// Fact is what holds whenever an instruction begins.
type Fact struct {
	Phase    Phase
	Receiver Value // the deepest of the values that it pops
	Twin     bool  // the slot beneath has the same value
	RawOnTop bool
	// ThisInLocal says that local 0 is RawThis.
	ThisInLocal bool
}

// Flow is the result of following a method.
type Flow struct {
	Blocks []Block
	Facts  []Fact // by instruction
}

// state is the locals, followed by the stack.
type state struct {
	slots   []Value
	unbuilt bool
}

// Flow finds the objects that await their constructors, as the verifier does.
func (c *Code) Flow() (*Flow, error) {
	blocks, err := c.blocks()
	if err != nil {
		return nil, err
	}
	f := &Flow{blocks, make([]Fact, len(c.Instructions))}
	entries, queue := make([]*state, len(blocks)), []int{0}
	entries[0] = &state{slots: make([]Value, c.MaxLocals)}
	if c.method.Name == "<init>" && c.class.Super != "" && c.MaxLocals > 0 {
		entries[0].slots[0], entries[0].unbuilt = RawThis, true
	}
	work := 0
	reach := func(block int, s state) {
		work += len(s.slots)
		if known := entries[block]; known == nil {
			entries[block], queue = &state{slices.Clone(s.slots), s.unbuilt}, append(queue, block)
		} else if len(known.slots) != len(s.slots) {
			err = ErrMalformed
		} else if known.merge(s) {
			queue = append(queue, block)
		}
	}
	for len(queue) > 0 && err == nil {
		n := queue[len(queue)-1]
		b, s := blocks[n], state{slices.Clone(entries[n].slots), entries[n].unbuilt}
		queue = queue[:len(queue)-1]
		for i := b.Start; i < b.End && work < mostWork; i++ {
			if b.Catches != nil && (i == b.Start || c.Instructions[i-1].Op.In(Istore, Astore)) {
				thrown := state{append(s.slots[:c.MaxLocals:c.MaxLocals], Unknown), s.unbuilt}
				for _, handler := range b.Catches {
					reach(handler, thrown)
				}
			}
			work++
			if !c.step(i, &s, &f.Facts[i]) {
				return nil, ErrMalformed
			}
			if f.Facts[i].Receiver.Raw() {
				work += len(s.slots)
			}
		}
		if work >= mostWork {
			return nil, errTooComplex
		}
		for k, next := range b.Next {
			if op := c.Instructions[b.End-1].Op; k < len(b.Next)-1 && (op == Jsr || op == JsrW) {
				reach(next, state{s.slots[:len(s.slots)-1], s.unbuilt})
			} else {
				reach(next, s)
			}
		}
	}
	for n, b := range blocks {
		if entries[n] != nil {
			for _, next := range slices.Concat(b.Next, b.Catches) {
				blocks[next].Before = append(blocks[next].Before, n)
			}
		}
	}
	return f, err
}

func (s *state) merge(other state) (changed bool) {
	for i, v := range s.slots {
		if v != other.slots[i] && v != Unknown {
			s.slots[i], changed = Unknown, true
		}
	}
	if other.unbuilt && !s.unbuilt {
		s.unbuilt, changed = true, true
	}
	return changed
}

// shuffles gives the result of each opcode from dup to swap, as positions among the slots that it pops.
var shuffles = [...]string{"00", "101", "2012", "0101", "12012", "230123", "10"}

func (c *Code) step(i int, s *state, fact *Fact) bool {
	in := &c.Instructions[i]
	pops, pushes := c.effect(in)
	base := len(s.slots) - pops
	local := in.Op.In(Iload, Aload) || in.Op.In(Istore, Astore)
	if base < c.MaxLocals || base+pushes > c.MaxLocals+c.MaxStack || local && in.Operand+pops+pushes > c.MaxLocals {
		return false
	}
	var popped [4]Value
	copy(popped[:], s.slots[base:])
	*fact = Fact{Phase: Built, Receiver: popped[0], Twin: pops > 0 && base > c.MaxLocals && s.slots[base-1] == popped[0]}
	fact.RawOnTop = pops > 0 && s.slots[len(s.slots)-1].Raw()
	if s.unbuilt {
		fact.Phase, fact.ThisInLocal = Unbuilt, s.slots[0] == RawThis
		if !fact.ThisInLocal || in.Op.In(Istore, Astore) && in.Operand == 0 {
			fact.Phase = Building
		}
	}
	s.slots = append(s.slots[:base], make([]Value, pushes)...)
	switch op := in.Op; {
	case op == Aload:
		s.slots[base] = s.slots[in.Operand]
	case op.In(Istore, Astore):
		copy(s.slots[in.Operand:], popped[:pops])
	case op.In(Dup, Swap):
		for k, from := range shuffles[op-Dup] {
			s.slots[base+k] = popped[from-'0']
		}
	case op == New:
		s.slots[base] = Value(i + 1)
	case op == Invokespecial && popped[0].Raw():
		built := Unknown
		if popped[0] == RawThis {
			built, s.unbuilt, fact.Phase = This, false, Building
		}
		for k, v := range s.slots {
			if v == popped[0] {
				s.slots[k] = built
			}
		}
	}
	return true
}

// effect counts the slots that an instruction pops and pushes.
func (c *Code) effect(in *Instruction) (pops, pushes int) {
	pops, pushes = in.Op.shape(1), in.Op.shape(2)
	switch op := in.Op; {
	case op == Getstatic || op == Getfield:
		pushes = TypeOf(c.class.Pool.Ref(in.Operand).Descriptor).Slots()
	case op == Putstatic || op == Putfield:
		pops += TypeOf(c.class.Pool.Ref(in.Operand).Descriptor).Slots()
	case op.In(Invokevirtual, Invokedynamic):
		parameters, result := Signature(c.class.Pool.Ref(in.Operand).Descriptor)
		for _, p := range parameters {
			pops += TypeOf(p).Slots()
		}
		pushes = TypeOf(result).Slots()
	case op == Multianewarray:
		pops = in.Dimensions()
	}
	return pops, pushes
}
