package recording

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"jprof/cct"
	"jprof/internal/frames"
	"jprof/internal/schema"
)

// A program may make a name for every task. Past maxNames, numbers in a name become N, and past
// maxPatterns more of those, threads share one name.
const (
	maxNames    = 8192
	maxPatterns = 1024
	maxDerived  = 1 << 15
)

// Names of threads that have none of their own.
const (
	otherThread   = schema.OtherThreads
	unknownThread = "[unknown thread]"
	unnamedThread = "[unnamed thread]"
	virtualThread = "[virtual thread]"
)

var number = regexp.MustCompile(`[0-9]+`)

type threadLabel struct{ name, kind string }

// labelSet is a thread's labels, or those of an earlier set with one more.
type labelSet struct {
	thread     threadLabel
	base       cct.Labels
	key, value string
}

// labels numbers the sets of labels in use.
type labels struct {
	ids     map[threadLabel]cct.Labels
	sets    []labelSet
	names   int // sets that are only a thread's
	derived map[labelSet]cct.Labels
	classes map[string]string // by signature
	scopes  scopes

	virtual map[uint64]cct.Labels // by the id of a virtual thread
	blanks  map[cct.Labels]bool   // sets that stand for a virtual thread, true until its name is known
}

func (l *labels) find(name, kind string) cct.Labels {
	if name == "" && kind == schema.VirtualThread {
		name = virtualThread
	}
	key := threadLabel{cmp.Or(name, unnamedThread), kind}
	if _, ok := l.ids[key]; !ok && l.names >= maxNames {
		key.name = number.ReplaceAllString(name, "N")
		if _, ok := l.ids[key]; !ok && l.names >= maxNames+maxPatterns {
			key.name = otherThread
		}
	}
	id, ok := l.ids[key]
	if !ok {
		if id = cct.Labels(len(l.sets)); l.ids == nil {
			l.ids = map[threadLabel]cct.Labels{}
		}
		l.ids[key] = id
		l.sets = append(l.sets, labelSet{thread: key})
		l.names++
	}
	return id
}

// ZGC lets a sample read a name only now and then, so virtual threads' names are kept by their ids.

// learn notes the labels of a virtual thread, and gives its earlier samples its name.
func (l *labels) learn(thread uint64, known cct.Labels) cct.Labels {
	if blank, ok := l.virtual[thread]; ok && l.blanks[blank] {
		l.sets[blank], l.blanks[blank] = l.sets[known], false
	}
	if l.virtual == nil || len(l.virtual) > maxNames {
		l.virtual = map[uint64]cct.Labels{}
	}
	l.virtual[thread] = known
	return known
}

// recall gives the labels of a virtual thread whose name a sample lacks.
func (l *labels) recall(thread uint64) cct.Labels {
	if known, ok := l.virtual[thread]; ok {
		return known
	}
	unnamed := l.find("", schema.VirtualThread)
	if len(l.blanks) >= maxPatterns || thread == math.MaxUint64 { // which is no id
		return unnamed
	}
	if l.blanks == nil {
		l.blanks = map[cct.Labels]bool{}
	}
	blank := l.learn(thread, cct.Labels(len(l.sets)))
	l.sets, l.blanks[blank] = append(l.sets, l.sets[unnamed]), true
	return blank
}

// with adds a label to a thread's. Past maxDerived such sets, new ones lose the thread's name, and
// past twice as many, their value too.
func (l *labels) with(base cct.Labels, key, value string) cct.Labels {
	if base&scoped != 0 {
		s := l.scopes.at(base)
		return l.scopes.find(l.with(s.base, key, value), s.own)
	}
	set := labelSet{base: base, key: key, value: value}
	if _, ok := l.derived[set]; !ok && len(l.derived) >= maxDerived {
		set.base = l.find(otherThread, l.sets[base].thread.kind)
		if _, ok := l.derived[set]; !ok && len(l.derived) >= 2*maxDerived {
			set.value = schema.OtherValues
		}
	}
	id, ok := l.derived[set]
	if !ok {
		if id = cct.Labels(len(l.sets)); l.derived == nil {
			l.derived = map[labelSet]cct.Labels{}
		}
		l.derived[set], l.sets = id, append(l.sets, set)
	}
	return id
}

func (l *labels) withClass(base cct.Labels, signature []byte) cct.Labels {
	if len(signature) == 0 {
		return base
	}
	class, ok := l.classes[string(signature)]
	if !ok {
		if l.classes == nil || len(l.classes) > maxDerived {
			l.classes = map[string]string{}
		}
		class = frames.JavaClass(string(signature))
		l.classes[string(signature)] = class
	}
	return l.with(base, schema.ClassLabel, class)
}

// pprof returns a function that spells out the sets so far, each once.
func (l *labels) pprof() func(cct.Labels) map[string][]string {
	sets, spelt := slices.Clone(l.sets), make([]map[string][]string, len(l.sets))
	return l.scopes.pprof(func(id cct.Labels) map[string][]string {
		if spelt[id] == nil {
			set := sets[id]
			spelt[id] = map[string][]string{}
			if set.key != "" {
				spelt[id][set.key], set = []string{set.value}, sets[set.base]
			}
			spelt[id][schema.ThreadLabel], spelt[id][schema.ThreadKindLabel] = []string{set.thread.name}, []string{set.thread.kind}
		}
		return spelt[id]
	})
}
