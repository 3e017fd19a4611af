package native

import (
	"encoding/binary"
	"sort"

	"github.com/go-delve/delve/pkg/dwarf/frame"
)

// maxEntries bounds the parsed descriptions of one library, which start afresh past it.
const maxEntries = 4096

// Rule finds how to leave the frame at pc, and the address of its function. Without an entry for pc
// the rule is Unknown and the function is pc itself. It fails only if the table cannot be read.
func (ls *Libraries) Rule(l *Library, pc uint64) (rule Rule, function uint64, err error) {
	// The DWARF interpreter panics on a table that ends early.
	defer func() {
		if recover() != nil {
			rule, function = Rule{}, pc
		}
	}()
	entry := ls.entry(l, pc)
	if err := ls.mem.Err(); err != nil || entry == nil || !entry.Cover(pc) {
		return Rule{}, pc, err
	}
	if row, err := entry.EstablishFrame(pc); err == nil {
		rule = ruleOf(row, entry.CIE.Augmentation, pc)
	}
	return rule, entry.Begin(), nil
}

// entry parses only the one description that covers pc, with its common part: all of libjvm's would
// take megabytes and tens of milliseconds.
func (ls *Libraries) entry(l *Library, pc uint64) *frame.FrameDescriptionEntry {
	at := ls.search(l, pc)
	if at == 0 || l.entries[at] != nil {
		return l.entries[at]
	}
	own := ls.record(at)
	common := ls.record(at + 4 - ls.mem.Uint(at+4, 4))
	if len(own) < 8 || len(common) < 8 || ls.mem.Uint(at, 4) == 0 { // after a fault, every read gives 0
		return nil
	}
	// The two are joined into a section of their own, placed so that the description keeps its address.
	binary.LittleEndian.PutUint32(own[4:], uint32(len(common)+4))
	entries, err := frame.Parse(append(common, own...), binary.LittleEndian, 0, 8, at-uint64(len(common)))
	if err != nil || len(entries) != 1 {
		return nil
	}
	if len(l.entries) >= maxEntries || l.entries == nil {
		l.entries = map[uint64]*frame.FrameDescriptionEntry{}
	}
	l.entries[at] = entries[0]
	return entries[0]
}

// search looks pc up in the sorted table of .eh_frame_hdr, in the one encoding that linkers write.
func (ls *Libraries) search(l *Library, pc uint64) uint64 {
	const encoding = 0x3b031b01 // version 1; 32-bit count; rows of two 32-bit offsets from the header
	header := l.frameHeader
	if header == 0 || ls.mem.Uint(header, 4) != encoding {
		return 0
	}
	cell := func(row, column int) uint64 { return header + uint64(ls.mem.Int(header+uint64(12+8*row+4*column), 4)) }
	row := sort.Search(int(ls.mem.Uint(header+8, 4)), func(row int) bool { return cell(row, 0) > pc }) - 1
	if row < 0 {
		return 0
	}
	return cell(row, 1)
}

func (ls *Libraries) record(at uint64) []byte {
	const maxLength = 1 << 20
	if at == 0 {
		return nil
	}
	length := ls.mem.Uint(at, 4)
	if length > maxLength {
		return nil
	}
	return ls.mem.Bytes(at, int(4+length))
}
