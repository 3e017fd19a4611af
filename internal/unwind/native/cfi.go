package native

import "encoding/binary"

// This file runs DWARF's call frame instructions. A general interpreter builds a map of every register
// for each pc, which took a quarter of all unwinding. A walk needs only the members of a row.

// row is the state of a frame at one pc.
type row struct {
	register   uint64 // the canonical address is this plus offset, unless there is an expression
	offset     int64
	expression []byte
	savedFP    int64 // from the canonical address, or 0
	noCaller   bool  // the return address is undefined
}

// decoder reads DWARF's encodings. Past the end of its bytes it gives zeros, and sets failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.rest, d.failed = nil, true
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], d.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (d *decoder) leb128() (value uint64, bits int) {
	value, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.rest, d.failed = nil, true
		return 0, 64
	}
	d.rest = d.rest[size:]
	return value, min(7*size, 64)
}

func (d *decoder) unsigned() uint64 {
	value, _ := d.leb128()
	return value
}

func (d *decoder) signed() int64 {
	value, bits := d.leb128()
	return int64(value) << (64 - bits) >> (64 - bits)
}

// pointer reads a number in one of .eh_frame's encodings, without the base that it is relative to.
func (d *decoder) pointer(encoding byte) uint64 {
	switch encoding & 7 {
	case 1:
		return d.unsigned()
	case 2:
		return d.fixed(2)
	case 3:
		return d.fixed(4)
	}
	return d.fixed(8)
}

// The DW_CFA opcodes. The first three have an operand in their low 6 bits.
const (
	cfaAdvance, cfaOffset, cfaRestore = 0x40, 0x80, 0xc0

	cfaNop, cfaAdvance1, cfaAdvance2, cfaAdvance4            = 0x00, 0x02, 0x03, 0x04
	cfaOffsetExtended, cfaRestoreExtended                    = 0x05, 0x06
	cfaUndefined, cfaSameValue, cfaRegister                  = 0x07, 0x08, 0x09
	cfaRemember, cfaRestoreState                             = 0x0a, 0x0b
	cfaDefine, cfaDefineRegister, cfaDefineOffset            = 0x0c, 0x0d, 0x0e
	cfaDefineExpression, cfaExpression, cfaOffsetSigned      = 0x0f, 0x10, 0x11
	cfaDefineSigned, cfaDefineOffsetSigned                   = 0x12, 0x13
	cfaValueOffset, cfaValueOffsetSigned, cfaValueExpression = 0x14, 0x15, 0x16
	cfaArgumentsSize, cfaNegativeOffset                      = 0x2e, 0x2f
)

// save notes where a register is saved, with 0 for any other place than an offset from the canonical address.
func (r *row) save(register uint64, offset int64) {
	switch register {
	case dwarfFP:
		r.savedFP = offset
	case dwarfReturn:
		r.noCaller = false
	}
}

func (r *row) restore(register uint64, initial *row) {
	switch register {
	case dwarfFP:
		r.savedFP = initial.savedFP
	case dwarfReturn:
		r.noCaller = initial.noCaller
	}
}

// run gives the row at an offset in a function. It fails for instructions that it cannot read.
func (c *common) run(instructions []byte, offset uint64) (r row, ok bool) {
	remembered := make([]row, 0, 4)
	in, at := decoder{rest: instructions}, uint64(0)
	for r = c.initial; len(in.rest) > 0 && at <= offset; {
		op, operand := in.rest[0], uint64(0)
		in.rest = in.rest[1:]
		if op >= cfaAdvance {
			op, operand = op&0xc0, uint64(op&0x3f)
		}
		switch op {
		case cfaNop:
		case cfaAdvance:
			at += operand * c.codeUnit
		case cfaAdvance1, cfaAdvance2, cfaAdvance4:
			at += in.fixed(1<<(op-cfaAdvance1)) * c.codeUnit
		case cfaOffset:
			r.save(operand, int64(in.unsigned())*c.dataUnit)
		case cfaOffsetExtended:
			r.save(in.unsigned(), int64(in.unsigned())*c.dataUnit)
		case cfaNegativeOffset:
			r.save(in.unsigned(), -int64(in.unsigned())*c.dataUnit)
		case cfaOffsetSigned:
			r.save(in.unsigned(), in.signed()*c.dataUnit)
		case cfaRestore:
			r.restore(operand, &c.initial)
		case cfaRestoreExtended:
			r.restore(in.unsigned(), &c.initial)
		case cfaUndefined:
			register := in.unsigned()
			r.save(register, 0)
			r.noCaller = r.noCaller || register == dwarfReturn
		case cfaSameValue:
			r.save(in.unsigned(), 0)
		case cfaRegister, cfaValueOffset, cfaValueOffsetSigned:
			r.save(in.unsigned(), 0)
			in.unsigned()
		case cfaExpression, cfaValueExpression:
			r.save(in.unsigned(), 0)
			in.bytes(in.unsigned())
		case cfaRemember:
			remembered = append(remembered, r)
		case cfaRestoreState:
			if len(remembered) == 0 {
				return r, false
			}
			r, remembered = remembered[len(remembered)-1], remembered[:len(remembered)-1]
		case cfaDefine:
			r.register, r.offset, r.expression = in.unsigned(), int64(in.unsigned()), nil
		case cfaDefineSigned:
			r.register, r.offset, r.expression = in.unsigned(), in.signed()*c.dataUnit, nil
		case cfaDefineRegister:
			r.register, r.expression = in.unsigned(), nil
		case cfaDefineOffset:
			r.offset = int64(in.unsigned())
		case cfaDefineOffsetSigned:
			r.offset = in.signed() * c.dataUnit
		case cfaDefineExpression:
			r.expression = in.bytes(in.unsigned())
		case cfaArgumentsSize:
			in.unsigned()
		default:
			return r, false
		}
	}
	return r, !in.failed
}
