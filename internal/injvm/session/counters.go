package session

import (
	"errors"
	"fmt"
	"slices"

	"jprof/internal/injvm/signals"
)

// openCounters takes the perf events that cannot be had out of the options, so that the profile has no
// column of zeros for them. It fails if no event is left.
func (s *Session) openCounters(all *sampling) (counters []*signals.Counter, err error) {
	missing := map[string]error{}
	for _, name := range s.config.Counters() {
		if s.vm.unknown != nil {
			missing[name] = s.vm.unknown
		} else if c, why := signals.OpenCounter(name, s.config); why != nil {
			missing[name] = why
		} else {
			counters = append(counters, c)
		}
	}
	for _, name := range s.config.Events {
		if why := missing[name]; why != nil && len(missing) == len(s.config.Events) {
			err = errors.Join(err, fmt.Errorf("cannot sample %s: %w", name, why))
		} else if why != nil {
			all.miss(name, why)
		}
	}
	s.config.Events = slices.DeleteFunc(slices.Clone(s.config.Events), func(name string) bool { return missing[name] != nil })
	return counters, err
}
