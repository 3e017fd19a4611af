// Package counters puts every source of counts behind one interface, in the manner of PAPI's components,
// and turns their readings into totals, intervals and derived events. The components are in the packages
// below this one.
package counters

import "strings"

// Separator stands between a component's name and its event's: io:::read-bytes.
const Separator = ":::"

// WholeMachine is the Note of a value that is not the target's alone.
const WholeMachine = "of the whole machine"

// Component is one source of counts.
type Component interface {
	// Name is the prefix of its events, in lower case and without the Separator.
	Name() string
	// List gives its events, whether or not they work. pid is a live JVM, or 0 for none. A
	// component whose events are known only at run time then lists a pattern, with an Err that
	// says how to see them.
	List(pid int) []Event
	// Open prepares to count. Each name has the component's prefix, and is otherwise as the user
	// typed it: compare with Match. An error is a name that can never work, and stops everything.
	// What merely does not work here and now is a Reading with an Err.
	Open(names []string, target *Target) (Set, error)
}

// Aliased is a Component whose events have several names, and need no prefix.
type Aliased interface {
	Component
	// Canonical gives the names under which Read reports what a user has typed.
	Canonical(name string) ([]string, error)
}

// Target is what is counted: a live process, or a command that is launched after every Open.
type Target struct {
	PID      int  // 0 for a command
	ByThread bool // a component that can tell threads apart should, beside its total
	Periodic bool // Read is called before the end too

	// Open may append to these for a command.
	JavaOptions []string // for every JVM that it starts, one word each and unquoted
	Environment []string // as NAME=VALUE
}

// Set is some events of one component. Its methods are never called concurrently.
type Set interface {
	// Start is called once: at once for a live process, and for a command just after it is launched.
	// pid may be a shell's, and a command's JVM may not exist yet.
	Start(pid int)
	// Read gives the values so far. It may name events that an earlier call did not, and an event
	// that it leaves out keeps its last value. A name that no call ever matches is reported as not
	// found. The last call has last set, and may come after the process has exited and been reaped.
	Read(last bool) []Reading
	// Close is always called, whether or not Start was.
	Close()
}

// Event describes something that can be counted.
type Event struct {
	Name        string // canonical, with the component's prefix
	Description string
	Unit        string // empty for a plain count, else such as ns, bytes, J, W or %
	Instant     bool   // a level, such as memory in use, and not a running total
	Err         error  // why it has no value, and what to do
}

// Reading is an event's value. A running total counts from Start.
type Reading struct {
	Event
	Value  float64
	Thread Thread // zero for the whole process
	Note   string // what the value leaves out, or covers beyond the target
	Seen   Levels // of an Instant event that is polled between two calls of Read

	// A multiplexed event counts for only part of the time, and its Value is not yet scaled.
	// Other events leave both at zero.
	Enabled, Running uint64
}

// Thread is one of the kernel's.
type Thread struct {
	ID   int
	Name string
}

// Levels sums up the polls of an Instant event since Start.
type Levels struct {
	Seconds float64 // that they cover
	Area    float64 // each level, times the seconds since the poll before
	Peak    float64
}

// Mean is the mean level, if there has been a poll.
func (l Levels) Mean() float64 { return l.Area / l.Seconds }

// key names a value: of an event in lower case, on a thread or on 0 for the whole process.
type key struct {
	event  string
	thread int
}

func (r Reading) key() key { return key{strings.ToLower(r.Name), r.Thread.ID} }
