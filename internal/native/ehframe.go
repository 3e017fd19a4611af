package native

import (
	"encoding/binary"
	"errors"
	"sort"

	"github.com/go-delve/delve/pkg/dwarf/frame"
)

// maxEntries bounds the parsed descriptions of one library, which start afresh past it.
const maxEntries = 4096

var errNoEntry = errors.New("no unwind table entry")

// Rule finds how to leave the frame at pc, and the address of its function. Without an entry for pc
// the rule is Unknown and the function is pc itself.
func (ls *Libraries) Rule(l *Library, pc uint64) (rule Rule, function uint64) {
	// The DWARF interpreter panics on a table that ends early.
	defer func() {
		if recover() != nil {
			rule, function = Rule{}, pc
		}
	}()
	entry, err := ls.entry(l, pc)
	if err != nil {
		return Rule{}, pc
	}
	row, err := entry.EstablishFrame(pc)
	if err != nil {
		return Rule{}, entry.Begin()
	}
	return ruleOf(row, entry.CIE.Augmentation, pc), entry.Begin()
}

// entry parses only the one description that covers pc, with its common part: all of libjvm's would
// take megabytes and tens of milliseconds.
func (ls *Libraries) entry(l *Library, pc uint64) (*frame.FrameDescriptionEntry, error) {
	at := ls.search(l, pc)
	if l.entries[at] == nil {
		entry, err := ls.parse(at)
		if err != nil {
			return nil, err
		}
		if len(l.entries) >= maxEntries || l.entries == nil {
			l.entries = map[uint64]*frame.FrameDescriptionEntry{}
		}
		l.entries[at] = entry
	}
	if ls.mem.Err() != nil || !l.entries[at].Cover(pc) {
		return nil, errNoEntry
	}
	return l.entries[at], nil
}

func (ls *Libraries) parse(at uint64) (*frame.FrameDescriptionEntry, error) {
	own := ls.record(at)
	common := ls.record(at + 4 - ls.mem.Uint(at+4, 4))
	if ls.mem.Err() != nil || len(own) < 8 || len(common) < 8 {
		return nil, errNoEntry
	}
	// The two are joined into a section of their own, placed so that the description keeps its address.
	binary.LittleEndian.PutUint32(own[4:], uint32(len(common)+4))
	start := at - uint64(len(common))
	entries, err := frame.Parse(append(common, own...), binary.LittleEndian, 0, 8, start)
	if err != nil || len(entries) != 1 {
		return nil, errNoEntry
	}
	return entries[0], nil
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
