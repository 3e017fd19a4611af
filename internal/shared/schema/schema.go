// Package schema names what the agent writes into a pprof file and the reports read from it.
// docs/format.md describes the same names for users.
package schema

import (
	"strings"
	"unicode"
)

// Sample types.
const (
	Samples      = "samples"
	CPU          = "cpu"
	Wall         = "wall"
	AllocObjects = "alloc_objects"
	AllocSpace   = "alloc_space"
	InuseObjects = "inuse_objects"
	InuseSpace   = "inuse_space"
	Contentions  = "contentions"
	Delay        = "delay"
)

// ContextSwitches is the sample type of that perf event.
const ContextSwitches = "context_switches"

// CounterType names the sample type of a perf event: page_faults for page-faults.
func CounterType(event string) string {
	return strings.Join(strings.FieldsFunc(event, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
}

// Labels of a sample.
const (
	ThreadLabel     = "thread"
	ThreadKindLabel = "thread_kind"
	StateLabel      = "state" // of wall time
	ClassLabel      = "class" // of an allocated object, or of a lock
)

// Labels lists the keys that are jprof's own. A program's label with one of them gets ProgramLabelPrefix.
var Labels = []string{ThreadLabel, ThreadKindLabel, StateLabel, ClassLabel, "pid"}

// Of the labels that a program sets through the Java API.
const (
	ProgramLabelPrefix = "app."
	// OtherValues stands for the rare values of a key that has too many.
	OtherValues = "[other]"
	// OtherThreads is the same for the names of threads.
	OtherThreads = "[other threads]"
)

// Values of StateLabel.
const (
	Running  = "running"
	Locked   = "lock"
	Parked   = "parked"
	Sleeping = "sleeping"
	IO       = "io"
)

// Values of ThreadKindLabel.
const (
	JavaThread    = "java"
	VirtualThread = "virtual"
	JITThread     = "jit"
	GCThread      = "gc"
	VMThread      = "vm"
	NativeThread  = "native"
)

// Files of the mappings that are not libraries. A location without a mapping is a marker.
const (
	JavaMapping   = "java"
	StubMapping   = "[stubs]"
	KernelMapping = "[kernel.kallsyms]"
)

// Markers are frames that carry the weight of what could not be shown.
const (
	// Truncated is the root of a stack that was too deep to copy.
	Truncated = "[truncated]"
	// Lost stands for a sample that found no room for its stack.
	Lost = "[lost]"
	// Folded is the leaf that holds cold contexts, once the tree is at its memory limit.
	Folded = "[folded]"
	// NotSampled holds time that a thread's CPU clock shows, and that no sample can stand for.
	NotSampled = "[not sampled]"
	// NotJava holds the time of a thread without Java frames, where its native ones were not taken.
	NotJava = "[no Java stack]"
	// UnresolvedPrefix begins the name of every frame that Unresolved makes.
	UnresolvedPrefix = "[unresolved: "
)

// Unresolved names the marker for frames that could not be traced.
func Unresolved(reason string) string { return UnresolvedPrefix + reason + "]" }

// InJDK reports whether a function is one of the JDK's own methods.
func InJDK(function string) bool {
	return strings.HasPrefix(function, "java.") || strings.HasPrefix(function, "jdk.") || strings.HasPrefix(function, "sun.")
}
