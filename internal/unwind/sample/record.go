package sample

import (
	"encoding/binary"
	"unicode/utf16"
)

// Event is what a record measures.
type Event uint8

// Events, in the order of enum jprof_event.
const (
	CPU Event = iota
	Wall
	// WallFrom charges all wall time from Weight, on the monotonic clock, until the thread's next
	// WallFrom or WallUntil. So a thread that does not run needs no further records.
	WallFrom
	WallUntil
	Alloc
	Lock
	Counter               // the first perf event of the options; the others follow
	Events  = Counter + 8 // their number
)

// Activity is what the wall clock's sampler knows a thread to be doing.
type Activity uint8

// Activities, in the order of enum jprof_activity.
const (
	Running  Activity = iota
	InCall            // in native code, and not on a core
	Waiting           // in the VM, or unmounted
	Entering          // a monitor
)

// Record is a sample with its weight, and with what it says of its thread.
type Record struct {
	Sample
	Slot  int // the thread's place in the table of threads
	Event Event
	// Weight is the nanoseconds or bytes that the sample stands for. A CPU sample with none only
	// supplies native frames to earlier ones that are Coarse: another thread copied those from the anchor.
	Weight    int64
	Coarse    bool
	Actual    int64   // the size of the sampled object, or the length of the sampled wait
	Allocated int64   // all bytes that the thread has allocated, or 0 if unknown
	Ref       uintptr // a weak reference to the sampled object, or 0
	Class     []byte  // the JVM's signature of its class, or of the lock's
	Activity  Activity
	Marker    string   // if set, there is no stack, and this frame takes the weight
	Kernel    []uint64 // perf's records, each with a kernel call chain
	Name      Name
	Labels    Labels
	Mounted   uint64 // the id of the virtual thread that Name is of, or 0
}

// Lost counts the samples of each event of which nothing is known but their weight.
type Lost [Events]struct{ Samples, Weight int64 }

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
