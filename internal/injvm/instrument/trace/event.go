// Package trace is the framework of exact tracing: the events, what a module is, the containers that modules
// share, and the pipeline that feeds them. It is pure Go.
package trace

// Kind is what happened. JprofProbe.java has the same numbers.
type Kind uint8

// Kinds of event. All but Use and Escape are sent after their instruction has succeeded.
const (
	Alloc  Kind = iota // Object is made and constructed. Data is the clock, which counts Object
	Death              // the collector has found Object unreachable. Data is the clock. It has no thread or site
	Load               // of a field, an element, or a static field if Object is 0. Data is the index
	Store              // likewise
	Value              // a load has given Data: the bits of a number, or a serial number for an object
	Use                // Object is accessed, called, locked or measured, but not by its constructor's stores. Data is the clock
	Hold               // Object is stored in a field or an element. Data is 1 if it is an array of objects
	Escape             // Object reaches code that is not traced. Data is the clock. No Use of it need follow
	Call               // Site's method has been called Event.Calls times by Event.Caller
	Enter              // a method
	Exit               // a method, in either way
	Loop               // a loop's entry or its next iteration; see Activation.Iterations
	Leave              // one or more loops
)

// Kinds is a set.
type Kinds uint16

// Events makes a set.
func Events(kinds ...Kind) (set Kinds) {
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

// Has reports whether any of the kinds is in the set.
func (s Kinds) Has(kinds ...Kind) bool { return s&Events(kinds...) != 0 }

// ControlEvents is the events that keep Thread.ControlStack. Any of them brings the others.
const ControlEvents Kinds = 1<<Enter | 1<<Exit | 1<<Loop | 1<<Leave

// Fields is a set of the parts of events that cost something to fill in.
type Fields uint8

// Fields.
const (
	// Objects fills in Object for Load and Store. One that traced code has not made is Foreign.
	Objects Fields = 1 << iota
	// AllObjects gives those an identity too, from their first access, and Value one for each object.
	AllObjects
)

// Needs says which probes to insert.
type Needs struct {
	Events Kinds
	Fields Fields
}

// Identity reports whether objects must be followed.
func (n Needs) Identity() bool { return n.Fields != 0 || n.Events.Has(Alloc, Death, Use, Hold, Escape) }

// UntracedAccesses reports whether the findings depend on which fields untraced code reads or writes.
func (n Needs) UntracedAccesses() bool { return n.Events.Has(Load, Store, Value, Hold, Escape) }

// Object stays the same when the collector moves an object. After its Death the number is used again.
type Object uint32

// Foreign stands for every object without an identity.
const Foreign Object = 1

// Event is laid out as the probes write it.
type Event struct {
	head   uint32
	Object Object
	Data   int64
}

const kindBits = 4

// NewEvent makes an event as a probe does.
func NewEvent(kind Kind, site SiteID, object Object, data int64) Event {
	return Event{uint32(site)<<kindBits | uint32(kind), object, data}
}

// Kind is what happened.
func (e Event) Kind() Kind { return Kind(e.head & (1<<kindBits - 1)) }

// Site is where. For Call and Enter it is the start of the method. Exit, Leave, Use and Escape have none.
func (e Event) Site() SiteID { return SiteID(e.head >> kindBits) }

// Caller is the nearest traced method beneath a Call, or 0 if there is none.
func (e Event) Caller() SiteID { return SiteID(e.Object) }

// Calls is the count of a Call. A negative one cancels a count that was sent early, for a report in mid-run.
func (e Event) Calls() int64 { return e.Data }
