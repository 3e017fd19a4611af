package kernel

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"sort"
	"strconv"
	"sync"
)

// Symbols is the start of each of the kernel's functions. It is safe for concurrent use.
type Symbols struct {
	once    sync.Once
	entries []entry
	names   []byte
}

type entry struct {
	start        uint64
	name, length uint32
}

// Load reads the kernel's list, once. The kernel takes a twentieth of a second to give it.
func (s *Symbols) Load() {
	s.once.Do(func() {
		if list, err := os.Open("/proc/kallsyms"); err == nil {
			s.read(list)
			_ = list.Close()
		}
	})
}

func (s *Symbols) read(list io.Reader) {
	const usual = 1 << 16
	s.entries, s.names = make([]entry, 0, usual), make([]byte, 0, 24*usual)
	for lines := bufio.NewScanner(list); lines.Scan(); {
		address, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		if len(rest) < 3 || rest[0]|0x20 != 't' && rest[0]|0x20 != 'w' || bytes.HasPrefix(rest[2:], []byte("__pfx_")) {
			continue
		}
		start, err := strconv.ParseUint(string(address), 16, 64)
		if err != nil || start == 0 { // as all are without privilege
			break
		}
		name, _, _ := bytes.Cut(rest[2:], []byte("\t"))
		s.entries, s.names = append(s.entries, entry{start, uint32(len(s.names)), uint32(len(name))}), append(s.names, name...)
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) }) // modules are in no order
}

// Name gives the function at addr, or "". It needs Load.
func (s *Symbols) Name(addr uint64) string {
	i := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].start > addr })
	if i == 0 {
		return ""
	}
	e := s.entries[i-1]
	return string(s.names[e.name:][:e.length])
}
