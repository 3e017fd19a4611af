// Package native unwinds and names the frames of shared libraries. It reads their unwind tables from
// memory, one function at a time, and their symbols only when a profile is written. It may import
// only descriptors and memory.
package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"jprof/internal/unwind/memory"
)

// Library is an ELF object that is, or was, loaded.
type Library struct {
	Path       string
	Bias       uint64 // what loading added to its addresses
	Start, End uint64
	Unloaded   bool

	head        []byte // the start of its file, with the headers and the build id
	frameHeader uint64 // .eh_frame_hdr
	dynamic     uint64
	round       int
	entries     map[uint64]*frame.FrameDescriptionEntry // by their address
}

// Libraries follows the dynamic linker's list. It is not safe for concurrent use.
type Libraries struct {
	mem     *memory.View
	rDebug  uint64
	program string
	loaded  map[link]*Library
	round   int
	fresh   bool
}

// link is the public part of the dynamic linker's struct link_map.
type link struct {
	bias, dynamic uint64
	path          string
}

// NewLibraries reads the list at the dynamic linker's _r_debug. program is the executable's path.
func NewLibraries(from memory.Reader, rDebug uint64, program string) *Libraries {
	return &Libraries{mem: memory.NewView(from), rDebug: rDebug, program: program, loaded: map[link]*Library{}}
}

// NextRound says that libraries may have come or gone.
func (ls *Libraries) NextRound() { ls.fresh = false }

// Has reports whether l is still loaded.
func (ls *Libraries) Has(l *Library) bool {
	ls.refresh()
	return !l.Unloaded
}

// Find returns the library that addr is in, or nil.
func (ls *Libraries) Find(addr uint64) *Library {
	ls.refresh()
	for _, l := range ls.loaded {
		if l != nil && l.Start <= addr && addr < l.End {
			return l
		}
	}
	return nil
}

// refresh takes no lock, so it can meet a list that is changing. It then keeps what it has.
func (ls *Libraries) refresh() {
	if ls.fresh {
		return
	}
	ls.fresh = true
	ls.round++
	const maxLibraries = 1 << 14
	for at, n := ls.mem.Word(ls.rDebug+8), 0; at != 0 && n < maxLibraries; at, n = ls.mem.Word(at+24), n+1 {
		key := link{ls.mem.Word(at), ls.mem.Word(at + 16), ls.mem.CString(ls.mem.Word(at + 8))}
		if ls.mem.Err() != nil {
			return
		}
		if ls.loaded[key] == nil {
			ls.loaded[key] = ls.read(key)
		}
		if l := ls.loaded[key]; l != nil {
			l.round = ls.round
		}
	}
	if ls.mem.Err() != nil {
		return
	}
	for key, l := range ls.loaded {
		if l == nil || l.round != ls.round {
			delete(ls.loaded, key)
			if l != nil {
				l.Unloaded = true
			}
		}
	}
}

func (ls *Libraries) read(key link) *Library {
	const headSize, fixedBase = 2048, 0x400000 // the linker's address for a program that is not relocatable
	l := &Library{Path: key.path, Bias: key.bias, Start: key.bias, dynamic: key.dynamic}
	if l.Path == "" {
		l.Path = ls.program
	}
	if l.Start == 0 {
		l.Start = fixedBase
	}
	l.head = ls.mem.Bytes(l.Start, headSize)
	var header elf.Header64
	_, err := binary.Decode(l.head, binary.LittleEndian, &header)
	if ls.mem.Err() != nil || err != nil || !bytes.HasPrefix(l.head, []byte(elf.ELFMAG)) || header.Phoff >= headSize {
		return nil
	}
	segments := make([]elf.Prog64, header.Phnum)
	if _, err := binary.Decode(l.head[header.Phoff:], binary.LittleEndian, segments); err != nil {
		return nil
	}
	for _, s := range segments {
		switch elf.ProgType(s.Type) {
		case elf.PT_LOAD:
			if s.Off == 0 {
				l.head = l.head[:min(s.Filesz, headSize)]
			}
			l.End = max(l.End, l.Bias+s.Vaddr+s.Memsz)
		case elf.PT_GNU_EH_FRAME:
			l.frameHeader = l.Bias + s.Vaddr
		}
	}
	return l
}
