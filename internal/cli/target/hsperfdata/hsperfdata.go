// Package hsperfdata reads the file of counters that a HotSpot JVM keeps in /tmp. Whoever owns the JVM can
// write anything there.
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
	Numbers []Number
}

// Number is a counter that holds one.
type Number struct {
	Name      string
	Value     int64
	Unit      Unit
	Monotonic bool // it only grows
}

// Unit is what a Number measures.
type Unit byte

// Units. Ticks are of the frequency in sun.os.hrt.frequency.
const (
	Bytes  Unit = 2
	Ticks  Unit = 3
	Events Unit = 4
	Hertz  Unit = 6
)

type prologue struct {
	Magic                             [4]byte
	Order, Major, Minor, IsAccessible byte
	_                                 [16]byte // sizes and a time stamp
	First, Count                      uint32
}

type header struct {
	Size, Name, Length uint32
	Type, _            byte // the second has flags
	Unit               Unit
	Variability        byte
	Value              uint32
}

// ErrFormat is the result for anything but a whole file of a little-endian JVM.
var ErrFormat = errors.New("not a file of HotSpot's counters")

// Parse reads the counters.
func Parse(file []byte) (Data, error) {
	const littleEndian, major, text, long, monotonic = 1, 2, 'B', 'J', 2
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
		switch name, value := terminated(rest[h.Name:h.Size]), rest[h.Value:h.Size]; {
		case h.Type == text:
			d.Strings[name] = terminated(value[:h.Length])
		case h.Type == long && h.Length == 0 && len(value) >= 8: // a length would make it an array
			d.Numbers = append(d.Numbers, Number{name, int64(binary.LittleEndian.Uint64(value)), h.Unit, h.Variability == monotonic})
		}
		rest = rest[h.Size:]
	}
	return d, nil
}

func terminated(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
