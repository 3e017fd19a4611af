// Package hsperfdata reads the file of counters that a HotSpot JVM keeps in /tmp. Whoever owns the
// JVM can write anything there. It imports nothing of ours.
package hsperfdata

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// MaxSize is the most that HotSpot's PerfDataMemorySize allows.
const MaxSize = 2 << 20

// Data is what the file says of its JVM.
type Data struct {
	Started bool              // the JVM has finished creating itself
	Strings map[string]string // such as sun.rt.javaCommand
}

type prologue struct {
	Magic                             [4]byte
	Order, Major, Minor, IsAccessible byte
	_                                 [16]byte // sizes and a time stamp
	First, Count                      uint32
}

type header struct {
	Size, Name, Length uint32
	Type               byte
	_                  [3]byte // flags, unit and variability
	Value              uint32
}

// ErrFormat is the result for anything but a whole file of a little-endian JVM.
var ErrFormat = errors.New("not a file of HotSpot's counters")

// Parse reads the counters that hold text.
func Parse(file []byte) (Data, error) {
	const littleEndian, major, text = 1, 2, 'B'
	var p prologue
	if _, err := binary.Decode(file, binary.LittleEndian, &p); err != nil ||
		p.Magic != [4]byte{0xca, 0xfe, 0xc0, 0xc0} || p.Order != littleEndian || p.Major != major || int(p.First) > len(file) {
		return Data{}, ErrFormat
	}
	d := Data{Started: p.IsAccessible != 0, Strings: map[string]string{}}
	rest := file[p.First:]
	for range p.Count {
		var h header
		n, err := binary.Decode(rest, binary.LittleEndian, &h)
		if err != nil || int(h.Size) < n || int(h.Size) > len(rest) || h.Name > h.Size || int(h.Value)+int(h.Length) > int(h.Size) {
			return Data{}, ErrFormat
		}
		if h.Type == text {
			d.Strings[terminated(rest[h.Name:h.Size])] = terminated(rest[h.Value:][:h.Length])
		}
		rest = rest[h.Size:]
	}
	return d, nil
}

func terminated(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
