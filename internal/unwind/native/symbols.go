package native

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"jprof/internal/shared/descriptors"
	"jprof/internal/unwind/memory"
)

// Symbol is a function of a library.
type Symbol struct {
	Name    string // demangled, without parameters
	Linkage string
}

// Symbols names the functions at sorted addresses of l. An address without one gets a zero Symbol.
// The tables are read once through and not kept.
func (ls *Libraries) Symbols(l *Library, addrs []uint64) []Symbol {
	found := make([]Symbol, len(addrs))
	if !l.fromFile(addrs, found) && !l.fromDebugFile(addrs, found) && ls.Has(l) {
		ls.fromMemory(l, addrs, found)
	}
	for i, s := range found {
		// A compiler appends a suffix such as .part.0 or .cold to the pieces of a function.
		found[i].Name = demangle.Filter(s.Linkage, demangle.NoParams, demangle.NoClones, demangle.NoTemplateParams)
	}
	return found
}

// fromFile fails if the file has been deleted or replaced since it was loaded.
func (l *Library) fromFile(addrs []uint64, found []Symbol) (ok bool) {
	_ = descriptors.Read(l.Path, func(file *os.File) {
		head := make([]byte, len(l.head))
		_, err := file.ReadAt(head, 0)
		ok = err == nil && bytes.Equal(head, l.head) && l.fromTable(file, addrs, found)
	})
	return ok
}

// fromDebugFile reads the symbols that a distribution has moved into a package of their own.
func (l *Library) fromDebugFile(addrs []uint64, found []Symbol) (ok bool) {
	const note = "\x04\x00\x00\x00\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00" // a build id of 20 bytes follows
	_, id, _ := bytes.Cut(l.head, []byte(note))
	if len(id) < 20 {
		return false
	}
	path := fmt.Sprintf("/usr/lib/debug/.build-id/%x/%x.debug", id[:1], id[1:20])
	_ = descriptors.Read(path, func(file *os.File) { ok = l.fromTable(file, addrs, found) })
	return ok
}

func (l *Library) fromTable(file io.ReaderAt, addrs []uint64, found []Symbol) bool {
	object, err := elf.NewFile(file)
	if err != nil {
		return false
	}
	table := object.SectionByType(elf.SHT_SYMTAB)
	if table == nil || int(table.Link) >= len(object.Sections) || object.Sections[table.Link].ReaderAt == nil {
		return false
	}
	l.match(table.Open(), object.Sections[table.Link], addrs, found)
	return true
}

// fromMemory reads the exported symbols, which serves the vDSO, stripped libraries, and those that a
// program unpacks, loads and deletes.
func (ls *Libraries) fromMemory(l *Library, addrs []uint64, found []Symbol) {
	tags := ls.dynamicTags(l)
	table := l.absolute(tags[elf.DT_SYMTAB])
	size := ls.exportCount(l.absolute(tags[elf.DT_HASH]), l.absolute(tags[elf.DT_GNU_HASH])) * elf.Sym64Size
	if ls.mem.Err() == nil && table != 0 && size < l.End-l.Start {
		l.match(bytes.NewReader(ls.mem.Bytes(table, int(size))), loadedStrings{ls.mem, l.absolute(tags[elf.DT_STRTAB])}, addrs, found)
	}
	_ = ls.mem.Err()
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

// loadedStrings is a string table in memory.
type loadedStrings struct {
	mem  *memory.View
	addr uint64
}

func (s loadedStrings) ReadAt(p []byte, offset int64) (int, error) {
	return copy(p, s.mem.CString(s.addr+uint64(offset))), io.EOF
}

// match gives each address the shortest name among the functions that cover it: aliases such as
// __libc_read and __read stand beside read.
func (l *Library) match(table io.Reader, names io.ReaderAt, addrs []uint64, found []Symbol) {
	in, entry, text := bufio.NewReaderSize(table, 1<<16), make([]byte, elf.Sym64Size), make([]byte, 4096)
	for {
		if _, err := io.ReadFull(in, entry); err != nil {
			return
		}
		start, size := l.Bias+binary.LittleEndian.Uint64(entry[8:]), binary.LittleEndian.Uint64(entry[16:])
		if elf.ST_TYPE(entry[4]) != elf.STT_FUNC || start == l.Bias {
			continue
		}
		name := ""
		for i, _ := slices.BinarySearch(addrs, start); i < len(addrs) && addrs[i] < start+max(size, 1); i++ {
			if name == "" {
				n, _ := names.ReadAt(text, int64(binary.LittleEndian.Uint32(entry)))
				whole, _, _ := bytes.Cut(text[:n], []byte{0})
				unversioned, _, _ := bytes.Cut(whole, []byte("@"))
				name = string(unversioned)
			}
			if old := found[i].Linkage; name != "" && (old == "" || len(name) < len(old)) {
				found[i] = Symbol{Linkage: name}
			}
		}
	}
}
