// Package native unwinds and names the frames of shared libraries. It reads their unwind tables from
// memory, one function at a time, and from their symbol tables only the names that a profile needs.
package native

import (
	"encoding/binary"
	"path/filepath"
	"slices"

	"jprof/internal/unwind/memory"
)

// Library is an ELF object that is, or was, loaded.
type Library struct {
	Path       string
	Bias       uint64 // what loading added to its addresses
	Start, End uint64
	// Permanent is true of the C library and of the JDK's core libraries, which are never closed.
	Permanent bool

	identity identity
	file     fileVersion // at Path, when it was first listed
	frames   frameTable
	dynamic  uint64 // the address of its dynamic section

	unloaded         bool
	listed, verified int // the last rounds in which it was on the linker's list, and had its identity
}

func (l *Library) contains(addr uint64) bool { return l.Start <= addr && addr < l.End }

// Libraries follows the dynamic linker's list. It is not safe for concurrent use.
type Libraries struct {
	MapFile FileMapper // may be nil

	from    memory.Reader
	mem     *memory.View
	rDebug  uint64
	program string
	jdk     string // the folder of its libraries

	loaded           []*Library
	closed           []closedRange
	headerless       map[uint64]bool // dynamic sections for which the slow search for a header has failed
	round, refreshed int
	text, symbols    []byte // buffers
}

// closedRange is where a library was until recently.
type closedRange struct {
	start, end uint64
	round      int // in which it was found to be gone
}

// NewLibraries reads the list at the dynamic linker's _r_debug. program is the executable's path.
func NewLibraries(from memory.Reader, rDebug uint64, program string) *Libraries {
	return &Libraries{from: from, mem: memory.NewView(from), rDebug: rDebug, program: program, headerless: map[uint64]bool{}, round: 1}
}

// NextRound says that libraries may have come or gone. A round must begin after the samples that it
// serves were taken.
func (ls *Libraries) NextRound() {
	ls.round++
	// A sample from before a library was found to be gone is read in that round, or in the next.
	ls.closed = slices.DeleteFunc(ls.closed, func(c closedRange) bool { return c.round+1 < ls.round })
}

// Has reports whether l is still loaded.
func (ls *Libraries) Has(l *Library) bool {
	if l.Permanent {
		return true
	}
	ls.refresh()
	// Another build of a library can have the same path, and be loaded at the same address.
	if !l.unloaded && l.verified != ls.round {
		l.verified = ls.round
		if !l.identity.isLoaded(ls.mem) || l.hasNewFile() {
			ls.drop(l)
			ls.refreshed = 0
		}
	}
	return !l.unloaded
}

// Find returns the library that addr is in, or nil.
func (ls *Libraries) Find(addr uint64) *Library {
	ls.refresh()
	i := slices.IndexFunc(ls.loaded, func(l *Library) bool { return l.contains(addr) })
	if i < 0 {
		return nil
	}
	if l := ls.loaded[i]; ls.Has(l) {
		return l
	}
	return ls.Find(addr) // the library that has replaced it, which counts as verified
}

// WasClosed reports whether a sample of this round may have found a library at addr that is gone by now.
// Call it after Find.
func (ls *Libraries) WasClosed(addr uint64) bool {
	return slices.ContainsFunc(ls.closed, func(c closedRange) bool { return c.start <= addr && addr < c.end })
}

func (ls *Libraries) drop(l *Library) {
	l.unloaded, l.frames = true, frameTable{}
	ls.closed = append(ls.closed, closedRange{l.Start, l.End, ls.round})
	ls.loaded = slices.DeleteFunc(ls.loaded, func(other *Library) bool { return other == l })
}

// refresh takes no lock, so it can meet a list that is changing. It then keeps what it has.
func (ls *Libraries) refresh() {
	if ls.refreshed == ls.round {
		return
	}
	ls.refreshed = ls.round
	// From version 2, each struct r_debug leads to that of another namespace, which dlmopen has made.
	const listOffset, nextOffset, maxNamespaces = 8, 40, 16
	for at, n := ls.rDebug, 0; at != 0 && n < maxNamespaces; n++ {
		if !ls.readList(ls.mem.Word(at + listOffset)) {
			return
		}
		if ls.mem.Uint(at, 4) < 2 {
			break
		}
		at = ls.mem.Word(at + nextOffset)
	}
	if ls.mem.Err() != nil {
		return
	}
	for i := len(ls.loaded) - 1; i >= 0; i-- {
		if l := ls.loaded[i]; l.listed != ls.round && !l.Permanent {
			ls.drop(l)
		}
	}
}

// readList follows a list of struct link_map, which begins with a bias, a path, a dynamic section and the next.
func (ls *Libraries) readList(at uint64) (whole bool) {
	const maxLibraries = 1 << 14
	for n := 0; at != 0 && n < maxLibraries; n++ {
		link := ls.mem.Borrow(at, 32)
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(link[8*i:]) }
		bias, dynamic := word(0), word(2)
		ls.text, at = ls.mem.AppendCString(ls.text[:0], word(1)), word(3)
		if ls.mem.Err() != nil {
			return false
		}
		if len(ls.text) == 0 {
			ls.text = append(ls.text, ls.program...)
		}
		ls.list(bias, dynamic, ls.text, n)
	}
	return ls.mem.Err() == nil
}

// list notes a library of the linker's list. As a rule, it has the same position as in the last round.
func (ls *Libraries) list(bias, dynamic uint64, path []byte, position int) {
	for i := range ls.loaded {
		if l := ls.loaded[(position+i)%len(ls.loaded)]; l.dynamic == dynamic && l.Bias == bias && l.Path == string(path) {
			l.listed = ls.round
			return
		}
	}
	l := &Library{Path: string(path), Bias: bias, dynamic: dynamic, listed: ls.round, verified: ls.round}
	l.file = versionOf(l.Path)
	l.Permanent = ls.isPermanent(l.Path)
	if ls.readHeaders(l) {
		ls.loaded = append(ls.loaded, l)
	}
}

func (ls *Libraries) isPermanent(path string) bool {
	folder, name := filepath.Split(path)
	for _, l := range ls.loaded {
		if filepath.Base(l.Path) == name { // this is a copy, in another namespace or folder
			return false
		}
	}
	switch name {
	case "libjvm.so":
		ls.jdk = filepath.Dir(filepath.Clean(folder))
		return true
	case "libc.so.6", "linux-vdso.so.1":
		return true
	case "libjava.so", "libjimage.so", "libnet.so", "libnio.so", "libzip.so":
		return filepath.Clean(folder) == ls.jdk
	}
	return false
}
