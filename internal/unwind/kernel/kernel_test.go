package kernel

import (
	"encoding/binary"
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

func TestParseSample(t *testing.T) {
	const inKernel = 1<<64 - 128
	body, _ := binary.Append(nil, binary.NativeEndian, []uint64{3, inKernel, 7, 8, 2, 0x5000, 0x400})
	if call, chain := ParseSample(body); call != (Call{PC: 0x400, SP: 0x5000}) || !slices.Equal(chain, []uint64{7, 8}) {
		t.Errorf("got %x from %x", chain, call)
	}
	if _, chain := ParseSample(body[:40]); chain != nil {
		t.Errorf("a sample without registers gives %x", chain)
	}
}

func FuzzReaders(f *testing.F) {
	f.Add([]byte(list))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Symbols
		s.read(strings.NewReader(string(data)))
		_, chain := ParseSample(data)
		if name := s.Name(1 << 40); !strings.Contains(string(data), name) || len(chain) > len(data)/8 {
			t.Errorf("%q gives %q", data, name)
		}
	})
}
