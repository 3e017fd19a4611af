package sample

import (
	"encoding/binary"
	"time"
	"unicode/utf16"
)

// Record is a sample with its weight, and with what it says of its thread.
type Record struct {
	Sample
	Slot int // the thread's place in the table of threads
	// Weight is the CPU time that the sample stands for. One with none only supplies native frames
	// to earlier samples that are Coarse: those were copied from their anchor, by another thread.
	Weight  time.Duration
	Coarse  bool
	Marker  string   // if set, there is no stack, and this frame takes the weight
	Kernel  []uint64 // perf's records, each with a kernel call chain
	Name    Name
	Mounted uint64 // the id of the virtual thread that Name is of, or 0
}

// Name is the content of a Java string.
type Name struct {
	Bytes []byte
	Wide  bool // UTF-16, not Latin-1
	Known bool
}

func (n Name) String() string {
	var units []uint16
	if n.Wide {
		units = make([]uint16, len(n.Bytes)/2)
		_, _ = binary.Decode(n.Bytes, binary.LittleEndian, units)
	} else {
		for _, b := range n.Bytes {
			units = append(units, uint16(b))
		}
	}
	return string(utf16.Decode(units))
}
