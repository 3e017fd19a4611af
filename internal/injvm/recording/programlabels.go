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
	maxProgramSets     = 1 << 15
	maxProgramSetBytes = 4 << 20
)

// hasProgramLabels marks the number of a set that has labels of the Java API. The rest is its index in programSets.
const hasProgramLabels cct.Labels = 1 << 31

// programSet is one of jprof's own sets of labels, with those of the program.
type programSet struct {
	base cct.Labels
	own  sample.Labels
}

// programSets numbers them apart from the other sets, so that they can be numbered anew.
type programSets struct {
	ids   map[programSet]cct.Labels
	all   []programSet
	bytes int
}

func (s *programSets) full() bool {
	return len(s.all) >= maxProgramSets || s.bytes >= maxProgramSetBytes
}

func (s *programSets) at(id cct.Labels) programSet { return s.all[id&^hasProgramLabels] }

func (s *programSets) find(base cct.Labels, own sample.Labels) cct.Labels {
	if own == "" {
		return base
	}
	id, ok := s.ids[programSet{base, own}]
	if !ok {
		if id = hasProgramLabels | cct.Labels(len(s.all)); s.ids == nil {
			s.ids = map[programSet]cct.Labels{}
		}
		s.ids[programSet{base, own}], s.all, s.bytes = id, append(s.all, programSet{base, own}), s.bytes+len(own)
	}
	return id
}

// pprof extends a function that spells out the other sets to these.
func (s *programSets) pprof(spell export.LabelIterator) export.LabelIterator {
	all := s.all // it only grows, or is replaced
	return func(id cct.Labels, each func(key, value string)) {
		if id&hasProgramLabels == 0 {
			spell(id, each)
			return
		}
		spell(all[id&^hasProgramLabels].base, each)
		own := map[string]string{} // of two with one key, the later holds
		for key, value := range all[id&^hasProgramLabels].own.All() {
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
