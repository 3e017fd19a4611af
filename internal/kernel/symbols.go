package kernel

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"slices"
	"sort"
	"strconv"
)

// Symbols is the start of each of the kernel's functions, up to some address. The zero value has none.
type Symbols struct {
	entries []entry
	names   []byte
	reach   uint64
}

type entry struct {
	start        uint64
	name, length uint32
}

// Cover reads the kernel's list, if that could change the name of addr. Without privilege, all the
// list's addresses are 0.
func (s *Symbols) Cover(addr uint64) {
	if addr == 0 || s.covers(addr) {
		return
	}
	if list, err := os.Open("/proc/kallsyms"); err == nil {
		s.read(list, addr)
		_ = list.Close()
	}
}

func (s *Symbols) covers(addr uint64) bool { return addr < s.reach }

// read replaces the table with one that covers addr. The kernel takes most of a tenth of a second to
// list all symbols, so the first call, which in a short run is the only one, stops as early as it can.
func (s *Symbols) read(list io.Reader, addr uint64) {
	if s.reach != 0 {
		addr = math.MaxUint64
	}
	*s = Symbols{reach: math.MaxUint64}
	for lines := bufio.NewScanner(list); lines.Scan(); {
		address, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		start, err := strconv.ParseUint(string(address), 16, 64)
		if err != nil || len(rest) < 3 || !bytes.ContainsAny(rest[:1], "tTwW") || bytes.HasPrefix(rest[2:], []byte("__pfx_")) {
			continue
		}
		if start == 0 {
			break
		}
		// The kernel's own symbols are sorted, and come first. Those of modules are not.
		name, _, inModule := bytes.Cut(rest[2:], []byte("\t"))
		if start > addr && !inModule {
			s.reach = start
			break
		}
		s.entries, s.names = append(s.entries, entry{start, uint32(len(s.names)), uint32(len(name))}), append(s.names, name...)
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
}

// Name gives the function at addr, or "".
func (s *Symbols) Name(addr uint64) string {
	i := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].start > addr })
	if i == 0 {
		return ""
	}
	e := s.entries[i-1]
	return string(s.names[e.name:][:e.length])
}
