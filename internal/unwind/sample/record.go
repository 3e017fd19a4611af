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

// Timer is what has taken a CPU sample.
type Timer uint8

// Timers, in the order of enum jprof_timer.
const (
	OtherTimer    Timer = iota
	Random              // the sampler thread, at a random moment
	Tick                // the kernel's tick
	TickInJava          // the same, at a place where the sampler thread could have taken the sample too
	TickInSyscall       // the same, during a system call that has just returned
)

// Moment tells which of a thread's readings of its CPU clock one is.
type Moment uint8

// Moments, in the order of enum jprof_moment.
const (
	First Moment = iota
	Later
	Last
)

// Record is a sample with its weight, and with what it says of its thread.
type Record struct {
	Sample
	Slot  int // the thread's place in the table of threads
	Event Event
	// Weight is the nanoseconds or bytes that the sample stands for. For CPU time it is an estimate: a thread's
	// clock is shared among its samples in proportion to their weights.
	Weight    int64
	Timer     Timer
	Spare     bool    // another timer's samples stand for the same time, and this one only serves to check them
	Actual    int64   // the size of the sampled object, or the length of the sampled wait
	Allocated int64   // all bytes that the thread has allocated, or 0 if unknown
	Ref       uintptr // a weak reference to the sampled object, or 0
	Class     []byte  // the JVM's signature of its class, or of the lock's
	Activity  Activity
	Marker    string // if set, there is no stack, and this frame takes the weight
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
