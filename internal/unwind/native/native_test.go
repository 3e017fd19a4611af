package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/ianlancetaylor/demangle"

	"jprof/internal/unwind/memory"
)

// flat is a file that is mapped whole at base.
type flat []byte

const base = 1 << 40

func (f flat) Read(addr uint64, p []byte) error {
	if addr < base || addr-base > uint64(len(f)) || copy(p, f[addr-base:]) < len(p) {
		return memory.ErrFault
	}
	return nil
}

// load lays a real library out as the dynamic linker does.
func load(t testing.TB, pattern string) (*Libraries, *Library, *elf.File) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Skipf("there is no %s", pattern)
	}
	file, err := elf.Open(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	if file.Machine != elf.EM_X86_64 {
		t.Skip("the rules are those of x86-64")
	}
	var image flat
	l := &Library{Path: paths[0], Bias: base}
	for _, p := range file.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			image = append(image, make(flat, int(p.Vaddr+p.Filesz)-len(image))...)
			_, _ = p.ReadAt(image[p.Vaddr:], 0)
		case elf.PT_DYNAMIC:
			l.dynamic = base + p.Vaddr
		}
	}
	ls := NewLibraries(image, 0, "")
	if !ls.readHeaders(l) {
		t.Fatal("no headers")
	}
	return ls, l, file
}

var (
	libjvm = filepath.Join(os.Getenv("JAVA_HOME"), "lib", "server", "libjvm.so")
	libc   = "/lib/*-linux-gnu/libc.so.6"
)

func TestRulesEqualDelves(t *testing.T) {
	for name, pattern := range map[string]string{"libjvm": libjvm, "libc": libc} {
		t.Run(name, func(t *testing.T) {
			ls, l, file := load(t, pattern)
			section := file.Section(".eh_frame")
			data, _ := section.Data()
			entries, err := frame.Parse(data, binary.LittleEndian, base, 8, section.Addr)
			if err != nil {
				t.Fatal(err)
			}
			for i := 0; i < len(entries); i += 1 + len(entries)/4000 {
				e := entries[i]
				for pc := e.Begin(); pc < e.End(); pc += 1 + (pc-e.Begin())/3 {
					got, function, err := ls.Rule(l, pc)
					if want := delveRule(t, e, pc); got != want || function != e.Begin() || err != nil {
						t.Fatalf("at %#x: %+v in %#x, want %+v in %#x: %v", pc, got, function, want, e.Begin(), err)
					}
				}
			}
		})
	}
}

func delveRule(t *testing.T, e *frame.FrameDescriptionEntry, pc uint64) Rule {
	if strings.Contains(e.CIE.Augmentation, "S") {
		return Rule{Base: SignalFrame}
	}
	state, err := e.EstablishFrame(pc)
	if err != nil {
		t.Fatal(err)
	}
	r := row{register: state.CFA.Reg, offset: state.CFA.Offset, noCaller: state.Regs[state.RetAddrReg].Rule == frame.RuleUndefined}
	if state.CFA.Rule == frame.RuleValExpression {
		r.expression = state.CFA.Expression
	}
	if fp := state.Regs[dwarfFP]; fp.Rule == frame.RuleOffset {
		r.savedFP = fp.Offset
	}
	return r.rule(pc)
}

func FuzzCallFrameInstructions(f *testing.F) {
	f.Add([]byte("\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"), []byte("\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x0b"), uint64(4))
	f.Fuzz(func(_ *testing.T, commonEntry, instructions []byte, offset uint64) {
		if c := parseCommon(commonEntry); c != nil {
			r, _ := c.run(instructions, offset)
			r.rule(offset)
		}
	})
}

func TestSymbolsOfTheJVM(t *testing.T) {
	ls, l, file := load(t, libjvm)
	all, err := file.Symbols()
	if err != nil {
		t.Skip("this libjvm is stripped")
	}
	names := map[uint64][]string{}
	for _, s := range all {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 1 {
			names[base+s.Value+s.Size-1] = append(names[base+s.Value+s.Size-1], strings.Split(s.Name, "@")[0])
		}
		if s.Name == "gHotSpotVMStructs" && ls.Variable(l, s.Name) != base+s.Value {
			t.Errorf("%s is at %#x", s.Name, ls.Variable(l, s.Name))
		}
	}
	var addrs []uint64
	for addr := range names {
		addrs = append(addrs, addr)
	}
	slices.Sort(addrs)
	for _, some := range [][]uint64{addrs, addrs[:1], addrs[len(addrs)/2:][:3]} {
		for i, s := range ls.Symbols(l, some) {
			want := demangle.Filter(s.Linkage, demangle.NoParams, demangle.NoClones, demangle.NoTemplateParams)
			if !slices.Contains(names[some[i]], s.Linkage) || s.Name != want {
				t.Fatalf("%#x is %+v, want %s of %q", some[i], s, want, names[some[i]])
			}
		}
	}
}

func TestOtherMangledNames(t *testing.T) {
	for linkage, want := range map[string]string{
		"_ZN4core3fmt5write17h0123456789abcdefE":          "core::fmt::write",
		"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123": "core::fmt::write",
		"_ZN12_GLOBAL__N_13runEv":                         "(anonymous namespace)::run",
		"_ZN1a1bEv.cold":                                  "a::b",
		"_ZN9":                                            "_ZN9",
	} {
		if got := readable(linkage); got != want {
			t.Errorf("%s gives %s", linkage, got)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	_, l, _ := load(f, libc)
	f.Add(l.identity.parts[0].bytes, l.dynamic)
	f.Fuzz(func(_ *testing.T, image []byte, dynamic uint64) {
		ls, l := NewLibraries(flat(bytes.Clone(image)), 0, ""), &Library{Bias: base, dynamic: dynamic}
		if ls.readHeaders(l) {
			_, _, _ = ls.Rule(l, base+100)
			ls.Symbols(l, []uint64{base + 100})
		}
	})
}

func BenchmarkSymbols(b *testing.B) {
	ls, l, _ := load(b, libjvm)
	var addrs []uint64
	for i := range uint64(300) {
		addrs = append(addrs, l.Start+(l.frames.header-l.Start)/300*i)
	}
	for b.Loop() {
		ls.Symbols(l, addrs)
	}
}
