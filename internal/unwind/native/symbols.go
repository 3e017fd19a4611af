package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"os"
	"slices"

	"jprof/internal/shared/descriptors"
	"jprof/internal/unwind/memory"
)

// Symbol is a function of a library.
type Symbol struct {
	Name    string // demangled, without parameters
	Linkage string
}

// symbolTable is an ELF symbol table and its names, in a file or in memory.
type symbolTable struct{ entries, names *io.SectionReader }

// FileMapper maps the first size bytes of the file whose ELF header is loaded at start, without its path.
// It gives their address and a function that unmaps them, or 0.
type FileMapper func(start, size uint64) (addr uint64, unmap func())

// Symbols names the functions at sorted addresses of l. An address without one gets a zero Symbol.
// The tables are read once through and not kept.
func (ls *Libraries) Symbols(l *Library, addrs []uint64) []Symbol {
	found := make([]Symbol, len(addrs))
	ls.withSymbols(l, func(table symbolTable) { ls.match(table, l.Bias, addrs, found) })
	for i, s := range found {
		found[i].Name = readable(s.Linkage)
	}
	return found
}

// Variable gives the address of a variable in l's symbol table, or 0.
func (ls *Libraries) Variable(l *Library, linkage string) (addr uint64) {
	ls.withSymbols(l, func(table symbolTable) {
		name, ok := ls.findName(table.names, linkage)
		if !ok {
			return
		}
		for entries := range ls.chunks(table) {
			for ; len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
				if binary.LittleEndian.Uint32(entries) == name && elf.ST_TYPE(entries[4]) == elf.STT_OBJECT {
					addr = l.Bias + binary.LittleEndian.Uint64(entries[8:])
					return
				}
			}
		}
	})
	return addr
}

// findName gives the offset at which a string table has a name.
func (ls *Libraries) findName(names io.ReaderAt, name string) (offset uint32, ok bool) {
	wanted, buffer := []byte(name+"\x00"), ls.buffer()
	for at := 0; ; at += len(buffer) - len(wanted) {
		n, _ := names.ReadAt(buffer, int64(at))
		if i := bytes.Index(buffer[:n], wanted); i >= 0 || n < len(buffer) {
			return uint32(at + i), i >= 0
		}
	}
}

func (ls *Libraries) buffer() []byte {
	if ls.symbols == nil {
		ls.symbols = make([]byte, 2048*elf.Sym64Size)
	}
	return ls.symbols
}

// withSymbols calls use with the fullest symbol table that l has, if any.
func (ls *Libraries) withSymbols(l *Library, use func(symbolTable)) {
	var sameFile, done bool
	_ = descriptors.Read(l.Path, func(file *os.File) {
		sameFile = l.identity.isIn(file)
		done = sameFile && withFullTable(file, use)
	})
	// A distribution moves the full table into a package of its own.
	if id := l.identity.buildID; !done && len(id) > 1 {
		path := fmt.Sprintf("/usr/lib/debug/.build-id/%x/%x.debug", id[:1], id[1:])
		_ = descriptors.Read(path, func(file *os.File) { done = withFullTable(file, use) })
	}
	if done || l.unloaded || !l.identity.isLoaded(ls.mem) {
		return
	}
	// Many programs unpack a library, load it and delete it.
	if !sameFile && ls.withMappedFile(l, use) {
		return
	}
	if table, ok := ls.exported(l); ok {
		use(table)
	}
}

func withFullTable(file io.ReaderAt, use func(symbolTable)) bool {
	object, err := elf.NewFile(file)
	if err != nil {
		return false
	}
	table := object.SectionByType(elf.SHT_SYMTAB)
	if table == nil || int(table.Link) >= len(object.Sections) {
		return false
	}
	open := func(s *elf.Section) *io.SectionReader {
		return io.NewSectionReader(file, int64(s.Offset), int64(s.FileSize))
	}
	use(symbolTable{open(table), open(object.Sections[table.Link])})
	return true
}

func (ls *Libraries) withMappedFile(l *Library, use func(symbolTable)) bool {
	if ls.MapFile == nil {
		return false
	}
	// Linkers put the section headers after the symbols.
	const sectionSize = 64
	header := ls.mem.Bytes(l.Start, 64)
	size := binary.LittleEndian.Uint64(header[40:]) + sectionSize*uint64(binary.LittleEndian.Uint16(header[60:]))
	if ls.mem.Err() != nil || size == 0 {
		return false
	}
	addr, unmap := ls.MapFile(l.Start, size)
	if addr == 0 {
		return false
	}
	defer unmap()
	file := ls.section(addr, size)
	return l.identity.isIn(file) && withFullTable(file, use)
}

// exported is the table that the dynamic linker uses. It is all that the vDSO and a stripped library have.
func (ls *Libraries) exported(l *Library) (symbolTable, bool) {
	tags := ls.dynamicTags(l)
	entries, names := l.absolute(tags[elf.DT_SYMTAB]), l.absolute(tags[elf.DT_STRTAB])
	size := ls.exportCount(l.absolute(tags[elf.DT_HASH]), l.absolute(tags[elf.DT_GNU_HASH])) * elf.Sym64Size
	ok := ls.mem.Err() == nil && entries != 0 && size < l.End-l.Start
	return symbolTable{ls.section(entries, size), ls.section(names, tags[elf.DT_STRSZ])}, ok
}

// exportCount takes the length of the symbol table from a hash table, since nothing else gives it.
func (ls *Libraries) exportCount(oldHash, hash uint64) uint64 {
	const maxSymbols = 1 << 22
	if oldHash != 0 {
		return ls.mem.Uint(oldHash+4, 4)
	}
	count, first := min(ls.mem.Uint(hash, 4), maxSymbols), ls.mem.Uint(hash+4, 4)
	buckets, last := hash+16+8*ls.mem.Uint(hash+8, 4), uint64(0)
	for i := range count {
		last = max(last, ls.mem.Uint(buckets+4*i, 4))
	}
	// The last bucket's chain runs to the end of the table, where its low bit is set.
	for last >= first && last < maxSymbols && ls.mem.Uint(buckets+4*(count+last-first), 4)&1 == 0 {
		last++
	}
	return last + 1
}

func (ls *Libraries) section(addr, size uint64) *io.SectionReader {
	return io.NewSectionReader(addressSpace{ls.from}, int64(addr), int64(size))
}

// addressSpace takes an offset for an address.
type addressSpace struct{ memory.Reader }

func (a addressSpace) ReadAt(p []byte, addr int64) (int, error) {
	if err := a.Read(uint64(addr), p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// chunks yields a table's entries, many at a time.
func (ls *Libraries) chunks(table symbolTable) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at, buffer := int64(0), ls.buffer(); ; at += int64(len(buffer)) {
			if n, _ := table.entries.ReadAt(buffer, at); !yield(buffer[:n]) || n < len(buffer) {
				return
			}
		}
	}
}

// match gives each address the shortest name among the functions that cover it: aliases such as
// __libc_read and __read stand beside read.
func (ls *Libraries) match(table symbolTable, bias uint64, addrs []uint64, found []Symbol) {
	if len(addrs) == 0 {
		return
	}
	wanted := newAddressSet(addrs)
	for entries := range ls.chunks(table) {
		for ; len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
			start := bias + binary.LittleEndian.Uint64(entries[8:])
			end := start + max(binary.LittleEndian.Uint64(entries[16:]), 1)
			i := wanted.near(start)
			if i == len(addrs) || addrs[i] >= end || !isFunction(entries) {
				continue
			}
			name := ""
			for ; i < len(addrs) && addrs[i] < end; i++ {
				if addrs[i] < start {
					continue
				}
				if name == "" {
					name = ls.name(table, binary.LittleEndian.Uint32(entries))
				}
				if old := found[i].Linkage; name != "" && (old == "" || len(name) < len(old)) {
					found[i].Linkage = name
				}
			}
		}
	}
}

func isFunction(entry []byte) bool {
	return elf.ST_TYPE(entry[4]) == elf.STT_FUNC && elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:])) != elf.SHN_UNDEF
}

// name reads a symbol's name, without its version.
func (ls *Libraries) name(table symbolTable, offset uint32) string {
	var text []byte
	for _, most := range [...]int{256, 4096} {
		ls.text = slices.Grow(ls.text[:0], most)
		n, _ := table.names.ReadAt(ls.text[:most], int64(offset))
		var ended bool
		if text, _, ended = bytes.Cut(ls.text[:n], []byte{0}); ended {
			break
		}
	}
	text, _, _ = bytes.Cut(text, []byte("@"))
	return string(text)
}

// addressSet searches sorted addresses with one array access. libjvm has 70,000 symbols to look up.
type addressSet struct {
	lowest uint64
	shift  int
	first  []uint32 // for each range of 1<<shift bytes from lowest, the first address that is not before it
}

func newAddressSet(addrs []uint64) addressSet {
	rangeBits := min(bits.Len(uint(len(addrs)))+5, 13)
	s := addressSet{lowest: addrs[0], shift: max(bits.Len64(addrs[len(addrs)-1]-addrs[0])-rangeBits, 0)}
	s.first = make([]uint32, 0, 1<<rangeBits+1)
	for i, addr := range addrs {
		for uint64(len(s.first)) <= (addr-s.lowest)>>s.shift {
			s.first = append(s.first, uint32(i))
		}
	}
	s.first = append(s.first, uint32(len(addrs)))
	return s
}

// near gives an index at or shortly before that of the first address that is not below addr.
func (s *addressSet) near(addr uint64) int {
	return int(s.first[min((max(addr, s.lowest)-s.lowest)>>s.shift, uint64(len(s.first)-1))])
}
