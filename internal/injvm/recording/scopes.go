package recording

import (
	"maps"
	"slices"

	"jprof/cct"
	"jprof/internal/injvm/export"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/sample"
)

// A program may give every request a label of its own. Past either limit, rare values are folded.
const (
	maxScopes     = 1 << 15
	maxScopeBytes = 4 << 20
)

// scoped marks the number of a set that has labels of the Java API. The rest is its index in scopes.
const scoped cct.Labels = 1 << 31

// scope is one of jprof's own sets of labels, with those of the program.
type scope struct {
	base cct.Labels
	own  sample.Labels
}

// scopes numbers them apart from the other sets, so that they can be numbered anew.
type scopes struct {
	ids   map[scope]cct.Labels
	all   []scope
	bytes int
}

func (s *scopes) full() bool { return len(s.all) >= maxScopes || s.bytes >= maxScopeBytes }

func (s *scopes) at(id cct.Labels) scope { return s.all[id&^scoped] }

func (s *scopes) find(base cct.Labels, own sample.Labels) cct.Labels {
	if own == "" {
		return base
	}
	id, ok := s.ids[scope{base, own}]
	if !ok {
		if id = scoped | cct.Labels(len(s.all)); s.ids == nil {
			s.ids = map[scope]cct.Labels{}
		}
		s.ids[scope{base, own}], s.all, s.bytes = id, append(s.all, scope{base, own}), s.bytes+len(own)
	}
	return id
}

// pprof extends a function that spells out the other sets to the scopes so far.
func (s *scopes) pprof(spell export.LabelIterator) export.LabelIterator {
	all := s.all // it only grows, or is replaced
	return func(id cct.Labels, each func(key, value string)) {
		if id&scoped == 0 {
			spell(id, each)
			return
		}
		spell(all[id&^scoped].base, each)
		own := map[string]string{} // of two with one key, the later holds
		for key, value := range all[id&^scoped].own.All() {
			if slices.Contains(schema.Labels, key) {
				key = schema.ProgramLabelPrefix + key
			}
			own[key] = value
		}
		for _, key := range slices.Sorted(maps.Keys(own)) {
			each(key, own[key])
		}
	}
}
