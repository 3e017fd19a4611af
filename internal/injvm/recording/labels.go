package recording

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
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

// label is a key and its value, or a thread's kind and its name.
type label struct{ key, value string }

// labelSet is a thread's labels, or those of an earlier set with one more.
type labelSet struct {
	base  cct.Labels // noBase for a thread's
	label uint32     // an index in texts
}

const noBase = math.MaxUint32

// labels numbers the sets of labels in use.
type labels struct {
	texts          []label
	numbers        map[label]uint32
	sets           []labelSet
	ids            map[labelSet]cct.Labels
	names, derived int               // sets without a base, and with one
	classes        map[string]string // by signature
	programSets    programSets

	virtual map[uint64]cct.Labels // by the id of a virtual thread
	blanks  map[cct.Labels]bool   // sets that stand for a virtual thread, true until its name is known
}

func (l *labels) lookUp(base cct.Labels, text label) (cct.Labels, bool) {
	number, known := l.numbers[text]
	id, ok := l.ids[labelSet{base, number}]
	return id, known && ok
}

// intern counts a new set in count.
func (l *labels) intern(base cct.Labels, text label, count *int) cct.Labels {
	if id, ok := l.lookUp(base, text); ok {
		return id
	}
	if l.ids == nil {
		l.numbers, l.ids = map[label]uint32{}, map[labelSet]cct.Labels{}
	}
	if _, ok := l.numbers[text]; !ok {
		l.numbers[text], l.texts = uint32(len(l.texts)), append(l.texts, text)
	}
	set := labelSet{base, l.numbers[text]}
	l.ids[set], l.sets = cct.Labels(len(l.sets)), append(l.sets, set)
	*count++
	return l.ids[set]
}

// last splits a set into its base and its own label.
func (l *labels) last(id cct.Labels) (cct.Labels, label) {
	return l.sets[id].base, l.texts[l.sets[id].label]
}

func (l *labels) threadOf(id cct.Labels) (kind, name string) {
	base, text := l.last(id)
	if base != noBase {
		return l.threadOf(base)
	}
	return text.key, text.value
}

func (l *labels) find(name, kind string) cct.Labels {
	if name == "" && kind == schema.VirtualThread {
		name = virtualThread
	}
	text := label{kind, cmp.Or(name, unnamedThread)}
	if _, ok := l.lookUp(noBase, text); !ok && l.names >= maxNames {
		text.value = number.ReplaceAllString(name, "N")
		if _, ok := l.lookUp(noBase, text); !ok && l.names >= maxNames+maxPatterns {
			text.value = otherThread
		}
	}
	return l.intern(noBase, text, &l.names)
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
	if base&hasProgramLabels != 0 {
		s := l.programSets.at(base)
		return l.programSets.find(l.with(s.base, key, value), s.own)
	}
	text := label{key, value}
	if id, ok := l.lookUp(base, text); ok {
		return id
	}
	if l.derived >= maxDerived {
		base = l.withoutThread(base)
		if _, ok := l.lookUp(base, text); !ok && l.derived >= 2*maxDerived {
			text.value = schema.OtherValues
		}
	}
	return l.intern(base, text, &l.derived)
}

func (l *labels) withoutThread(id cct.Labels) cct.Labels {
	base, text := l.last(id)
	if base != noBase {
		return l.with(l.withoutThread(base), text.key, text.value)
	}
	return l.find(otherThread, text.key)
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

// pprof returns a function that spells out the sets so far.
func (l *labels) pprof() export.LabelIterator {
	frozen := labels{texts: l.texts, sets: l.sets}
	if len(l.blanks) > 0 { // only those change
		frozen.sets = slices.Clone(l.sets)
	}
	return l.programSets.pprof(func(id cct.Labels, each func(key, value string)) {
		base, text := frozen.last(id)
		for ; base != noBase; base, text = frozen.last(base) {
			each(text.key, text.value)
		}
		each(schema.ThreadLabel, text.value)
		each(schema.ThreadKindLabel, text.key)
	})
}
