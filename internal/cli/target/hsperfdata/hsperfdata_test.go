package hsperfdata

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/testutil/seeded"
)

// encode writes the counters as HotSpot does.
func encode(d Data) []byte {
	p := prologue{Magic: [4]byte{0xca, 0xfe, 0xc0, 0xc0}, Order: 1, Major: 2, First: uint32(binary.Size(prologue{})), Count: uint32(len(d.Strings) + len(d.Numbers))}
	if d.Started {
		p.IsAccessible = 1
	}
	file, _ := binary.Append(nil, binary.LittleEndian, p)
	add := func(h header, name, value string) {
		h.Name = uint32(binary.Size(h))
		h.Value = h.Name + uint32(len(name)) + 1
		h.Size = h.Value + uint32(len(value))
		file, _ = binary.Append(file, binary.LittleEndian, h)
		file = append(file, name+"\x00"+value...)
	}
	for name, value := range d.Strings {
		value += "\x00stale"
		add(header{Type: 'B', Length: uint32(len(value))}, name, value)
	}
	for _, n := range d.Numbers {
		h := header{Type: 'J', Unit: n.Unit, Variability: 3}
		if n.Monotonic {
			h.Variability = 2
		}
		add(h, n.Name, string(binary.LittleEndian.AppendUint64(nil, uint64(n.Value))))
	}
	return file
}

func TestParseReadsWholeFilesOnly(t *testing.T) {
	text := rapid.StringMatching(`[^\x00]*`)
	number := rapid.Custom(func(t *rapid.T) Number {
		return Number{text.Draw(t, "name"), rapid.Int64().Draw(t, "value"), Unit(rapid.Byte().Draw(t, "unit")), rapid.Bool().Draw(t, "monotonic")}
	})
	seeded.Check(t, func(t *rapid.T) {
		want := Data{rapid.Bool().Draw(t, "started"), rapid.MapOf(text, text).Draw(t, "strings"), rapid.SliceOf(number).Draw(t, "numbers")}
		file := encode(want)
		if got, err := Parse(file); err != nil || got.Started != want.Started || !maps.Equal(got.Strings, want.Strings) || !slices.Equal(got.Numbers, want.Numbers) {
			t.Fatalf("got %v, %v", got, err)
		}
		if _, err := Parse(file[:rapid.IntRange(0, len(file)-1).Draw(t, "length")]); !errors.Is(err, ErrFormat) {
			t.Fatalf("a part of the file gives %v", err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(encode(Data{true, map[string]string{"sun.rt.javaCommand": "Main 1"}, []Number{{"sun.rt.safepoints", 7, Events, true}}}))
	f.Fuzz(func(t *testing.T, file []byte) {
		d, err := Parse(file)
		if err != nil {
			return
		}
		if again, err := Parse(encode(d)); err != nil || !maps.Equal(again.Strings, d.Strings) || !slices.Equal(again.Numbers, d.Numbers) {
			t.Errorf("%q became %q, %v", d.Strings, again.Strings, err)
		}
	})
}
