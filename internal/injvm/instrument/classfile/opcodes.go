package classfile

import "strings"

// Op is an opcode.
type Op byte

// The opcodes that need more than a row in a table, and the ends of ranges of them.
const (
	AconstNull      Op = 1
	Sipush          Op = 17
	LdcW            Op = 19
	Iload           Op = 21
	Aload           Op = 25
	Iload0          Op = 26
	Aload3          Op = 45
	Iaload          Op = 46
	Aaload          Op = 50
	Saload          Op = 53
	Istore          Op = 54
	Astore          Op = 58
	Istore0         Op = 59
	Astore3         Op = 78
	Iastore         Op = 79
	Aastore         Op = 83
	Sastore         Op = 86
	Pop             Op = 87
	Pop2            Op = 88
	Dup             Op = 89
	DupX1           Op = 90
	DupX2           Op = 91
	Dup2            Op = 92
	Dup2X1          Op = 93
	Dup2X2          Op = 94
	Swap            Op = 95
	Iinc            Op = 132
	Ifeq            Op = 153
	Goto            Op = 167
	Jsr             Op = 168
	Ret             Op = 169
	Tableswitch     Op = 170
	Lookupswitch    Op = 171
	Ireturn         Op = 172
	Areturn         Op = 176
	Return          Op = 177
	Getstatic       Op = 178
	Putstatic       Op = 179
	Getfield        Op = 180
	Putfield        Op = 181
	Invokevirtual   Op = 182
	Invokespecial   Op = 183
	Invokestatic    Op = 184
	Invokeinterface Op = 185
	Invokedynamic   Op = 186
	New             Op = 187
	Newarray        Op = 188
	Anewarray       Op = 189
	Arraylength     Op = 190
	Athrow          Op = 191
	Checkcast       Op = 192
	Instanceof      Op = 193
	Monitorenter    Op = 194
	Wide            Op = 196
	Multianewarray  Op = 197
	Ifnull          Op = 198
	Ifnonnull       Op = 199
	GotoW           Op = 200
	JsrW            Op = 201
)

// shapes has three digits and a space for each opcode: the bytes of its operands, and the slots that it
// pops and pushes. Zeros stand in where those depend on the operands.
const shapes = "" +
	"000 001 001 001 001 001 001 001 001 002 002 001 001 001 002 002 101 201 101 201 " + // nop
	"202 101 102 101 102 101 001 001 001 001 002 002 002 002 001 001 001 001 002 002 " + // ldc2_w
	"002 002 001 001 001 001 021 022 021 022 021 021 021 021 110 120 110 120 110 010 " + // dload_2
	"010 010 010 020 020 020 020 010 010 010 010 020 020 020 020 010 010 010 010 030 " + // istore_1
	"040 030 040 030 030 030 030 010 020 012 023 034 024 035 046 022 021 042 021 042 " + // lastore
	"021 042 021 042 021 042 021 042 021 042 021 042 021 042 021 042 011 022 011 022 " + // isub
	"021 032 021 032 021 032 021 042 021 042 021 042 200 012 011 012 021 021 022 011 " + // ishl
	"012 012 021 022 021 011 011 011 041 021 021 041 041 210 210 210 210 210 210 220 " + // f2l
	"220 220 220 220 220 220 220 200 201 100 010 010 010 020 010 020 010 000 200 200 " + // if_icmpne
	"210 210 210 210 200 410 400 201 111 211 011 010 211 211 010 010 000 301 210 210 " + // getfield
	"400 401 " // goto_w

func (o Op) shape(digit int) int { return int(shapes[4*int(o)+digit] - '0') }

// In reports whether o is in a range, with both ends.
func (o Op) In(first, last Op) bool { return first <= o && o <= last }

func (o Op) jumps() bool    { return o.In(Ifeq, Jsr) || o.In(Ifnull, JsrW) }
func (o Op) switches() bool { return o.In(Tableswitch, Lookupswitch) }

// ends reports whether the next instruction never follows.
func (o Op) ends() bool { return o == Goto || o == GotoW || o.In(Ret, Return) || o == Athrow }

// Type is what a value is to the JVM's instructions, in their order.
type Type byte

// Types.
const (
	Int Type = iota
	Long
	Float
	Double
	Reference
	Void
)

// Slots is the room that a value takes on the stack or among the locals.
func (t Type) Slots() int { return [...]int{1, 2, 1, 2, 1, 0}[t] }

// TypeOf reads the start of a descriptor.
func TypeOf(descriptor string) Type {
	if descriptor == "" {
		return Void
	}
	if descriptor[0] == '[' {
		return Reference
	}
	return Type(max(strings.IndexByte("IJFDLV", descriptor[0]), 0))
}

// Element is the type that an array instruction loads or stores.
func (o Op) Element() Type {
	if o >= Iastore {
		o -= Iastore - Iaload
	}
	if o > Aaload {
		return Int
	}
	return Type(o - Iaload)
}

// Signature splits a method's descriptor into those of its parameters and its result.
func Signature(descriptor string) (parameters []string, result string) {
	rest := strings.TrimPrefix(descriptor, "(")
	for rest != "" && rest[0] != ')' {
		end := len(rest) - len(strings.TrimLeft(rest, "["))
		if strings.HasPrefix(rest[end:], "L") {
			end += max(strings.IndexByte(rest[end:], ';'), 0)
		}
		end = min(end+1, len(rest))
		parameters, rest = append(parameters, rest[:end]), rest[end:]
	}
	return parameters, strings.TrimPrefix(rest, ")")
}
