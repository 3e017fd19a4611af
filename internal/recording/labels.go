package recording

import (
	"cmp"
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

func (l *labels) pprof(id cct.Labels) map[string][]string { return l.sets[id] }
