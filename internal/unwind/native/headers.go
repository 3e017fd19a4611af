package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"golang.org/x/sys/unix"

	"jprof/internal/unwind/memory"
)

// identity tells a library from another build of it, both in memory and in a file.
type identity struct {
	parts   []part
	buildID []byte
}

// part is some bytes of a library that loading does not change.
type part struct {
	addr, offset uint64 // in memory, and in the file
	bytes        []byte
}

func (id *identity) isLoaded(mem *memory.View) bool {
	same := true
	for _, p := range id.parts {
		same = same && bytes.Equal(mem.Borrow(p.addr, len(p.bytes)), p.bytes)
	}
	return mem.Err() == nil && same
}

func (id *identity) isIn(file io.ReaderAt) bool {
	for _, p := range id.parts {
		found := make([]byte, len(p.bytes))
		if _, err := file.ReadAt(found, int64(p.offset)); err != nil || !bytes.Equal(found, p.bytes) {
			return false
		}
	}
	return true
}

// fileVersion changes when a file is replaced or written to. It is zero if there is no file.
type fileVersion struct {
	inode   uint64
	written unix.Timespec
}

func versionOf(path string) fileVersion {
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return fileVersion{}
	}
	return fileVersion{status.Ino, status.Mtim}
}

// hasNewFile tells apart two builds that differ only in the names of their local symbols, which are
// neither loaded nor part of a build id.
func (l *Library) hasNewFile() bool {
	now := versionOf(l.Path)
	return now != l.file && now != fileVersion{}
}

const pageSize = 4096

// readHeaders finds l's ELF header. That is at its bias, unless it was linked for a fixed address, as
// prelinked libraries and some executables are. Then it is shortly before the dynamic symbols.
func (ls *Libraries) readHeaders(l *Library) bool {
	if ls.readHeadersAt(l, l.Bias) {
		return true
	}
	if ls.headerless[l.dynamic] {
		return false
	}
	const mostPages = 1024
	lowest, tags := l.dynamic, ls.dynamicTags(l)
	for _, tag := range [...]elf.DynTag{elf.DT_SYMTAB, elf.DT_GNU_HASH, elf.DT_HASH, elf.DT_RELA, elf.DT_INIT} {
		if tags[tag] != 0 {
			lowest = min(lowest, l.absolute(tags[tag]))
		}
	}
	if ls.mem.Err() != nil {
		return false
	}
	for page := range min(lowest/pageSize, mostPages) {
		if ls.readHeadersAt(l, (lowest/pageSize-page)*pageSize) {
			return true
		}
	}
	ls.headerless[l.dynamic] = true
	return false
}

// readHeadersAt fails unless start has an ELF header, and that is l's.
func (ls *Libraries) readHeadersAt(l *Library, start uint64) bool {
	const headerSize, segmentSize, headSize, mostNotes = 64, 56, 2048, 4096
	header := ls.mem.Bytes(start, headerSize)
	if ls.mem.Err() != nil || !bytes.HasPrefix(header, []byte(elf.ELFMAG)) {
		return false
	}
	// patchelf moves the program headers to the end of the file, and maps them at the same offset.
	offset, count := binary.LittleEndian.Uint64(header[32:]), int(binary.LittleEndian.Uint16(header[56:]))
	table := ls.mem.Bytes(start+offset, count*segmentSize)
	id := identity{parts: []part{{start, 0, header}, {start + offset, offset, table}}}
	var dynamic, end, frameHeader uint64
	for ; len(table) > 0; table = table[segmentSize:] {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(table[8*i:]) }
		flags, inFile, addr, fileSize, size := elf.ProgFlag(word(0)>>32), word(1), l.Bias+word(2), word(4), word(5)
		switch elf.ProgType(uint32(word(0))) {
		case elf.PT_LOAD:
			// Without a build id, the first symbols and their hashes are what tells two builds apart.
			if inFile == 0 && flags&elf.PF_W == 0 {
				id.parts[0].bytes = ls.mem.Bytes(start, int(min(fileSize, headSize)))
			}
			end = max(end, addr+size)
		case elf.PT_NOTE:
			notes := ls.mem.Bytes(addr, int(min(fileSize, mostNotes)))
			if found := buildID(notes); found != nil {
				id.parts, id.buildID = append(id.parts, part{addr, inFile, notes}), found
			}
		case elf.PT_DYNAMIC:
			dynamic = addr
		case elf.PT_GNU_EH_FRAME:
			frameHeader = addr
		}
	}
	if ls.mem.Err() != nil || dynamic != l.dynamic {
		return false
	}
	l.Start, l.End, l.identity, l.frames.header = start, end, id, frameHeader
	return true
}

func buildID(notes []byte) []byte {
	const kindAndOwner = "\x03\x00\x00\x00GNU\x00" // the id's length is before them, and the id after
	before, after, found := bytes.Cut(notes, []byte(kindAndOwner))
	if !found || len(before) < 4 {
		return nil
	}
	return after[:min(len(after), int(binary.LittleEndian.Uint32(before[len(before)-4:])))]
}
