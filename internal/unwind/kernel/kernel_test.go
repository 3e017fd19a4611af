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
	s.read(strings.NewReader(list))
	for addr, want := range map[uint64]string{0x10: "", 0xffff1ff1: "first", 0xffff2010: "second", 0xffffa001: "early", 0xffffb001: "late"} {
		if got := s.Name(addr); got != want {
			t.Errorf("%x is in %q, not in %q", addr, got, want)
		}
	}
	var hidden Symbols
	if hidden.read(strings.NewReader("00000000 T first\n")); hidden.Name(5) != "" {
		t.Errorf("without addresses, the name is %q", hidden.Name(5))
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
		s.read(strings.NewReader(string(data)))
		words := make([]uint64, len(data)/8)
		_, _ = binary.Decode(data, binary.LittleEndian, words)
		if name := s.Name(1 << 40); !strings.Contains(string(data), name) || len(slices.Collect(Chains(words))) > len(words)/2 {
			t.Errorf("%q gives %q", data, name)
		}
	})
}
