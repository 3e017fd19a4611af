package native

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"
)

// frameTable is what has been read of a library's .eh_frame and of its index, .eh_frame_hdr.
type frameTable struct {
	header      uint64 // the index's address, or 0
	rows        int
	blockStarts []int32            // the function of every rowsToABlock'th row; 0 until it is read
	commons     map[uint64]*common // by address; nil for one that cannot be parsed
}

const (
	rowSize      = 8 // two 32-bit offsets from the header: a function, and its description
	rowsToABlock = 32
	firstRow     = 12
)

// common is a Common Information Entry: what the descriptions of many functions share.
type common struct {
	codeUnit            uint64
	dataUnit            int64
	pointers            byte // the encoding of a function's address
	augmented, isSignal bool
	initial             row
}

// Rule finds how to leave the frame at pc, and the address of its function. Without an entry for pc
// the rule is Unknown and the function is pc itself. It fails only if the table cannot be read.
//
// It parses only the one description that covers pc: all of libjvm's would take tens of milliseconds.
func (ls *Libraries) Rule(l *Library, pc uint64) (rule Rule, function uint64, err error) {
	function, at := ls.search(&l.frames, pc)
	if at == 0 {
		return Rule{}, pc, ls.mem.Err()
	}
	head := ls.mem.Word(at) // the description's length, and the distance back to its common entry
	c, err := ls.common(&l.frames, at+4-head>>32)
	if c == nil {
		return Rule{}, pc, err
	}
	in := decoder{rest: ls.mem.Borrow(at+8, bodyLength(head))}
	in.pointer(c.pointers)
	size := in.pointer(c.pointers)
	if c.augmented {
		in.bytes(in.unsigned())
	}
	if err := ls.mem.Err(); err != nil || in.failed || pc-function >= size {
		return Rule{}, pc, err
	}
	if c.isSignal {
		return Rule{Base: SignalFrame}, function, nil
	}
	if r, ok := c.run(in.rest, pc-function); ok {
		rule = r.rule(pc)
	}
	return rule, function, nil
}

// bodyLength takes the first word of an entry, and gives the length of the rest.
func bodyLength(head uint64) int {
	const longest = 1 << 20
	if n := uint32(head) - 4; n <= longest {
		return int(n)
	}
	return 0
}

func (ls *Libraries) common(t *frameTable, at uint64) (*common, error) {
	const most = 1024 // a linker merges equal ones, so a library has a few
	c, known := t.commons[at]
	if !known {
		c = parseCommon(ls.mem.Bytes(at+8, bodyLength(ls.mem.Word(at))))
	}
	if err := ls.mem.Err(); err != nil {
		return nil, err
	}
	if !known && len(t.commons) < most {
		t.commons[at] = c
	}
	return c, nil
}

func parseCommon(body []byte) *common {
	in, c := decoder{rest: body}, &common{}
	in.bytes(1) // the version
	augmentation, rest, _ := bytes.Cut(in.rest, []byte{0})
	in.rest = rest
	c.codeUnit, c.dataUnit = in.unsigned(), in.signed()
	in.unsigned() // the column of the return address
	augmentation, c.augmented = bytes.CutPrefix(augmentation, []byte("z"))
	var data decoder
	if c.augmented {
		data.rest = in.bytes(in.unsigned())
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			c.pointers = byte(data.fixed(1))
		case 'S':
			c.isSignal = true
		case 'P': // the personality routine
			data.pointer(byte(data.fixed(1)))
		case 'L': // the encoding of exception tables
			data.bytes(1)
		default:
			return nil
		}
	}
	initial, ok := c.run(in.rest, math.MaxUint64)
	if !ok || in.failed || data.failed {
		return nil
	}
	c.initial = initial
	return c
}

// search finds the last function that starts at or before pc, and its description. It reads the sorted
// table of .eh_frame_hdr, in the one encoding that linkers write. The first row of each block is cached,
// since a plain binary search would miss the processor's cache at most steps.
func (ls *Libraries) search(t *frameTable, pc uint64) (function, description uint64) {
	const encoding, mostRows = 0x3b031b01, 1 << 24 // version 1; 32-bit count; rows of 32-bit offsets
	if t.rows == 0 {
		if t.header == 0 || ls.mem.Uint(t.header, 4) != encoding {
			return 0, 0
		}
		t.rows = int(min(ls.mem.Uint(t.header+8, 4), mostRows))
		t.blockStarts, t.commons = make([]int32, (t.rows+rowsToABlock-1)/rowsToABlock), map[uint64]*common{}
	}
	offset := int64(pc - t.header)
	blockAt := func(block int) uint64 { return t.header + firstRow + uint64(block)*rowsToABlock*rowSize }
	block := sort.Search(len(t.blockStarts), func(block int) bool {
		if t.blockStarts[block] == 0 {
			t.blockStarts[block] = int32(ls.mem.Int(blockAt(block), 4))
		}
		return int64(t.blockStarts[block]) > offset
	}) - 1
	if block < 0 {
		return 0, 0
	}
	rows := ls.mem.Borrow(blockAt(block), rowSize*min(rowsToABlock, t.rows-block*rowsToABlock))
	cell := func(row, column int) int64 {
		return int64(int32(binary.LittleEndian.Uint32(rows[rowSize*row+4*column:])))
	}
	row := sort.Search(len(rows)/rowSize, func(row int) bool { return cell(row, 0) > offset }) - 1
	if row < 0 {
		return 0, 0
	}
	return t.header + uint64(cell(row, 0)), t.header + uint64(cell(row, 1))
}
