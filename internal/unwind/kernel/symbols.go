package kernel

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/descriptors"
)

// Symbols is the start of each of the kernel's functions. It is safe for concurrent use.
type Symbols struct {
	once   sync.Once
	loaded atomic.Bool
	// Each entry is the low half of an address over the offset of its name. All of the kernel's code
	// shares the high half.
	entries []uint64
	names   []byte // each ends in a zero
}

// Load reads the kernel's list, once. The kernel takes a twentieth of a second to give it.
func (s *Symbols) Load() {
	s.once.Do(func() {
		_ = descriptors.Read("/proc/kallsyms", func(list *os.File) { s.read(list) })
	})
}

func (s *Symbols) read(list io.Reader) {
	const usual = 1 << 17
	defer s.loaded.Store(true)
	s.entries, s.names = make([]uint64, 0, usual), make([]byte, 0, 24*usual)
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
		s.entries, s.names = append(s.entries, start<<32|uint64(len(s.names))), append(append(s.names, name...), 0)
	}
	slices.Sort(s.entries) // modules are in no order
}

// at finds nothing until the list is loaded.
func (s *Symbols) at(addr uint64) (entry uint64, ok bool) {
	if !s.loaded.Load() {
		return 0, false
	}
	i, _ := slices.BinarySearch(s.entries, addr<<32|math.MaxUint32)
	if i == 0 {
		return 0, false
	}
	return s.entries[i-1], true
}

// Start gives the first address of the function at addr, or addr itself while that is unknown.
func (s *Symbols) Start(addr uint64) uint64 {
	if entry, ok := s.at(addr); ok {
		return addr&^math.MaxUint32 | entry>>32
	}
	return addr
}

// Name gives the function at addr, or "". It needs Load.
func (s *Symbols) Name(addr uint64) string {
	if entry, ok := s.at(addr); ok {
		return unix.ByteSliceToString(s.names[uint32(entry):])
	}
	return ""
}
