package hsperfdata

import (
	"encoding/binary"
	"errors"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/seeded"
)

// encode writes the counters as HotSpot does, each followed by one that is a number.
func encode(d Data) []byte {
	p := prologue{Magic: [4]byte{0xca, 0xfe, 0xc0, 0xc0}, Order: 1, Major: 2, First: uint32(binary.Size(prologue{})), Count: uint32(2 * len(d.Strings))}
	if d.Started {
		p.IsAccessible = 1
	}
	file, _ := binary.Append(nil, binary.LittleEndian, p)
	add := func(kind byte, name, value string) {
		h := header{Name: uint32(binary.Size(header{})), Type: kind, Length: uint32(len(value))}
		h.Value = h.Name + uint32(len(name)) + 1
		h.Size = h.Value + h.Length
		file, _ = binary.Append(file, binary.LittleEndian, h)
		file = append(file, name+"\x00"+value...)
	}
	for name, value := range d.Strings {
		add('B', name, value+"\x00stale")
		add('J', name+".count", "12345678")
	}
	return file
}

func TestParseReadsWholeFilesOnly(t *testing.T) {
	text := rapid.StringMatching(`[^\x00]*`)
	seeded.Check(t, func(t *rapid.T) {
		want := Data{rapid.Bool().Draw(t, "started"), rapid.MapOf(text, text).Draw(t, "strings")}
		file := encode(want)
		if got, err := Parse(file); err != nil || got.Started != want.Started || !maps.Equal(got.Strings, want.Strings) {
			t.Fatalf("got %v, %v", got, err)
		}
		if _, err := Parse(file[:rapid.IntRange(0, len(file)-1).Draw(t, "length")]); !errors.Is(err, ErrFormat) {
			t.Fatalf("a part of the file gives %v", err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(encode(Data{true, map[string]string{"sun.rt.javaCommand": "Main 1"}}))
	f.Fuzz(func(t *testing.T, file []byte) {
		d, err := Parse(file)
		if err != nil {
			return
		}
		if again, err := Parse(encode(d)); err != nil || !maps.Equal(again.Strings, d.Strings) {
			t.Errorf("%q became %q, %v", d.Strings, again.Strings, err)
		}
	})
}
