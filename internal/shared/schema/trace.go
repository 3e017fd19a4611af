package schema

import "slices"

// Modules of exact tracing.
const (
	CallsModule    = "calls"
	LazyModule     = "lazy"
	DepsModule     = "deps"
	ValuesModule   = "values"
	LifetimeModule = "lifetime"
	PointsToModule = "points-to"
)

// Their sample types. docs/tracing.md gives the stack and the labels of each.
const (
	Calls          = "calls"
	TracedObjects  = "traced_objects"
	TracedSpace    = "traced_space"
	UnusedObjects  = "unused_objects"
	UnusedSpace    = "unused_space"
	UnseenObjects  = "unseen_objects"
	SavedSpace     = "saved_space"
	ReplaySpace    = "replay_space"
	Dependences    = "dependences"
	Loads          = "loads"
	ConstantLoads  = "constant_loads"
	ScopedObjects  = "scoped_objects"
	Accesses       = "accesses"
	SkippedMethods = "skipped_methods"
)

// IsExact reports whether a sample type counts every event.
func IsExact(sampleType string) bool {
	return slices.Contains([]string{
		Calls, TracedObjects, TracedSpace, UnusedObjects, UnusedSpace, UnseenObjects, SavedSpace, ReplaySpace,
		Dependences, Loads, ConstantLoads, ScopedObjects, Accesses, SkippedMethods,
	}, sampleType)
}

// Their labels.
const (
	LagLabel        = "lag"
	DragLabel       = "drag"
	ClockLabel      = "clock"
	ReplayLabel     = "replay"
	DependenceLabel = "dependence"
	CarriedLabel    = "carried"
	FieldLabel      = "field"
	ValueLabel      = "value"
	ScopeLabel      = "scope"
	ReasonLabel     = "reason"
)

// Values of ReplayLabel: what an eager and a lazy allocator add to the heap, and what leaves it.
const (
	EagerPlaced = "eager placed"
	EagerFreed  = "eager freed"
	LazyPlaced  = "lazy placed"
	LazyFreed   = "lazy freed"
)

// Values of DependenceLabel. Uncertain is one that untraced code may have broken.
const (
	Flow      = "flow"
	Anti      = "anti"
	Output    = "output"
	Uncertain = "uncertain"
)

// Values of ScopeLabel.
const (
	InIteration = "iteration"
	InCall      = "call"
	Stored      = "stored"
	Unseen      = "unseen"
)

// Names that stand in for a thread, a frame or a class.
const (
	AllThreads = "[all threads]"
	WholeRun   = "[whole run]"
	Untraced   = "[made by untraced code]"
)

// Keys of comments.
const (
	TraceComment       = "trace"
	CollectionsComment = "trace collections"
	InexactComment     = "note: the trace is inexact"
)

// ProbeClass is the class that rewritten code calls. Every loader and module can see its package.
const ProbeClass = "java/lang/JprofProbe"
