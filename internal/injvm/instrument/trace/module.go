package trace

// Module is one shard of an analysis. Only one goroutine at a time calls it.
//
// The events of a thread come in the thread's order. Those of different threads come in no order, so one
// thread's Use may precede another's Alloc; but an object's Death follows all of its other events.
type Module interface {
	Event(t *Thread, e Event)
	// Report adds the findings so far. More events may follow it.
	Report(r *Results)
}

// Spec declares a module.
type Spec struct {
	Name string
	Needs
	// BySite shards the events by site, and not by object. Every shard gets those of ControlEvents.
	BySite bool
	Types  []Type
	New    func(*Run) Module
}

// Type is a sample type of the profile.
type Type struct{ Name, Unit string }

// NeedsOf joins the needs of modules.
func NeedsOf(specs []Spec) (n Needs) {
	for _, s := range specs {
		n.Events, n.Fields = n.Events|s.Events, n.Fields|s.Fields
	}
	if n.Events&ControlEvents != 0 {
		n.Events |= ControlEvents
	}
	return n
}

// Run is what modules may look up.
type Run struct {
	// Size is in bytes. It holds until the object's Death has been handled.
	Size func(Object) int64
	// Clock is the bytes that traced code has allocated. It is for Report.
	Clock int64

	program *Program
	sites   []*Site
}

// Site looks up a place in the code.
func (r *Run) Site(id SiteID) *Site { return r.sites[id] }

// Field is what a Load, Store, Value or Hold accesses.
func (r *Run) Field(id SiteID) *Field {
	site := r.sites[id]
	if f := site.field.Load(); f != nil {
		return f
	}
	return r.program.link(site)
}

// Thread is one shard's view of a thread.
type Thread struct {
	Name  string
	Ended bool
	ControlStack
}
