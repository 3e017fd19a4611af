package recording

import (
	"cmp"
	"math"
	"regexp"

	"jprof/cct"
	"jprof/internal/schema"
)

// A program may make a name for every task. Past maxNames, numbers in a name become N, and past
// maxPatterns more of those, threads share one name.
const (
	maxNames    = 8192
	maxPatterns = 1024
)

// Names of threads that have none of their own.
const (
	otherThread   = "[other threads]"
	unknownThread = "[unknown thread]"
	unnamedThread = "[unnamed thread]"
	virtualThread = "[virtual thread]"
)

var number = regexp.MustCompile(`[0-9]+`)

type threadLabel struct{ name, kind string }

// labels numbers the sets of labels in use.
type labels struct {
	ids  map[threadLabel]cct.Labels
	sets []map[string][]string

	virtual map[uint64]cct.Labels // by the id of a virtual thread
	blanks  map[cct.Labels]bool   // sets that stand for a virtual thread, true until its name is known
}

func (l *labels) find(name, kind string) cct.Labels {
	if name == "" && kind == schema.VirtualThread {
		name = virtualThread
	}
	key := threadLabel{cmp.Or(name, unnamedThread), kind}
	if _, ok := l.ids[key]; !ok && len(l.sets) >= maxNames {
		key.name = number.ReplaceAllString(name, "N")
		if _, ok := l.ids[key]; !ok && len(l.sets) >= maxNames+maxPatterns {
			key.name = otherThread
		}
	}
	id, ok := l.ids[key]
	if !ok {
		if id = cct.Labels(len(l.sets)); l.ids == nil {
			l.ids = map[threadLabel]cct.Labels{}
		}
		l.ids[key] = id
		l.sets = append(l.sets, map[string][]string{schema.ThreadLabel: {key.name}, schema.ThreadKindLabel: {key.kind}})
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

func (l *labels) pprof(id cct.Labels) map[string][]string { return l.sets[id] }
