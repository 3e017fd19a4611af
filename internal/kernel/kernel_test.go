package kernel

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const list = "0000000000000000 A fixed\nffff1000 T first\nffff1ff0 T __pfx_second\nffff2000 t second\nffff3000 T third\nffff4000 D data\n" +
	"ffffb000 t late\t[module]\nffffa000 t early\t[module]\n"

func TestSymbols(t *testing.T) {
	var s Symbols
	s.read(strings.NewReader(list), 0xffff2010)
	if !s.covers(0xffff2fff) || s.covers(0xffff3000) || s.Name(0xffff2010) != "second" || s.Name(0x10) != "" {
		t.Errorf("after the first read: %+v", s)
	}
	s.read(strings.NewReader(list), 0xffff3000)
	if !s.covers(0xffffb001) || s.Name(0xffffa001) != "early" || s.Name(0xffffb001) != "late" {
		t.Errorf("after the second: %+v", s)
	}
	var hidden Symbols
	if hidden.read(strings.NewReader("00000000 T first\n"), 5); !hidden.covers(5) || hidden.Name(5) != "" {
		t.Errorf("without addresses: %+v", hidden)
	}
}

func TestChains(t *testing.T) {
	const sample, lost, inKernel = 9, 2, 1<<64 - 128
	records := []uint64{sample | 40<<48, 3, inKernel, 7, 8, lost | 24<<48, 1, 1, sample | 16<<48, 0, sample | 800<<48}
	if got := fmt.Sprint(slices.Collect(Chains(records))); got != "[[7 8] []]" {
		t.Errorf("got %s", got)
	}
}

func FuzzReaders(f *testing.F) {
	f.Add([]byte(list))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Symbols
		s.read(strings.NewReader(string(data)), 1<<40)
		words := make([]uint64, len(data)/8)
		_, _ = binary.Decode(data, binary.LittleEndian, words)
		if name := s.Name(1 << 40); !strings.Contains(string(data), name) || len(slices.Collect(Chains(words))) > len(words)/2 {
			t.Errorf("%q gives %q", data, name)
		}
	})
}
