package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"jprof/internal/shared/perfevent"
)

// MaxCounters is the most perf events that one recording samples on.
const MaxCounters = 8

var builtIn = []string{CPU, Wall, Alloc, Live, Lock}

// IsCounter reports whether an event is one of perf's.
func IsCounter(event string) bool { return !slices.Contains(builtIn, event) }

// Counters lists the events that are perf's.
func (c Config) Counters() []string {
	return slices.DeleteFunc(slices.Clone(c.Events), func(event string) bool { return !IsCounter(event) })
}

// eventName takes a sample type's spelling too. An event that this machine lacks is no mistake in the
// options: the recording says why it is missing.
func eventName(word string) (string, error) {
	if name := strings.ToLower(word); !IsCounter(name) {
		return name, nil
	}
	for _, name := range []string{word, strings.ReplaceAll(word, "_", "-")} {
		if e, err := perfevent.Resolve(name); err == nil {
			return e.Name, nil
		} else if !errors.Is(err, perfevent.ErrUnknown) {
			return name, nil
		}
	}
	return "", fmt.Errorf("there is no event %q; use %s, or one of perf's that jprof events lists", word, strings.Join(builtIn, ", "))
}

func (c Config) checkCounters() error {
	switch counters := c.Counters(); {
	case len(counters) > MaxCounters:
		return fmt.Errorf("events has %d of perf's, and the limit is %d", len(counters), MaxCounters)
	case len(counters) > 0 && c.Engine != Signal:
		return fmt.Errorf("events=%s needs engine=%s", counters[0], Signal)
	}
	return nil
}
