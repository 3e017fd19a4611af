package kind

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/google/pprof/profile"
)

// label has a text, or else a number. Servers take one value for a key, and the agent writes no more.
type label struct {
	key, text string
	isNumber  bool
	number    int64
	unit      string
}

// labelSet is shared by the samples that have it.
type labelSet struct {
	id           int
	texts, units map[string][]string
	numbers      map[string][]int64
}

// labelSets applies Options.Relabel once for each distinct label.
type labelSets struct {
	options   Options
	relabeled map[label]label
	sets      map[string]*labelSet // by their encoded labels

	// Reused from one sample to the next.
	list []label
	key  []byte
}

func newLabelSets(o Options) labelSets {
	return labelSets{options: o, relabeled: map[label]label{}, sets: map[string]*labelSet{}}
}

// of gives a sample's new labels, and the bytes that they add to the string table at most.
func (ls *labelSets) of(s *profile.Sample) (set *labelSet, textSize int) {
	ls.listLabels(s)
	kept := ls.list[:0]
	for _, original := range ls.list {
		l, known := ls.relabeled[original]
		if !known {
			l = ls.relabel(original)
			ls.relabeled[original] = l
			textSize += len(l.key) + len(l.text) + len(l.unit) + 2*fieldSize
		}
		isFull := ls.options.MaxLabels > 0 && len(kept) == ls.options.MaxLabels
		if l.key != "" && !isFull && !slices.ContainsFunc(kept, func(other label) bool { return other.key == l.key }) {
			kept = append(kept, l)
		}
	}
	ls.key = ls.key[:0]
	for _, l := range kept {
		for _, text := range [...]string{l.key, l.text, l.unit} {
			ls.key = append(binary.AppendUvarint(ls.key, uint64(len(text))), text...)
		}
		ls.key = binary.AppendVarint(ls.key, l.number)
	}
	if set = ls.sets[string(ls.key)]; set == nil {
		set = newLabelSet(len(ls.sets), kept)
		ls.sets[string(ls.key)] = set
	}
	return set, textSize
}

// listLabels fills the list, in the order of keys.
func (ls *labelSets) listLabels(s *profile.Sample) {
	ls.list = ls.list[:0]
	for key, texts := range s.Label {
		ls.list = append(ls.list, label{key: key, text: texts[0]})
	}
	for key, numbers := range s.NumLabel {
		l := label{key: key, isNumber: true, number: numbers[0]}
		if units := s.NumUnit[key]; len(units) > 0 {
			l.unit = units[0]
		}
		ls.list = append(ls.list, l)
	}
	slices.SortStableFunc(ls.list, func(a, b label) int { return cmp.Compare(a.key, b.key) })
}

func (ls *labelSets) relabel(l label) label {
	l.key, l.text, l.unit = validText(l.key), validText(l.text), validText(l.unit)
	if ls.options.Relabel != nil {
		l.key, l.text = ls.options.Relabel(l.key, l.text)
	}
	return l
}

func newLabelSet(id int, labels []label) *labelSet {
	set := &labelSet{id: id, texts: map[string][]string{}}
	for _, l := range labels {
		if !l.isNumber {
			set.texts[l.key] = []string{l.text}
			continue
		}
		if set.numbers == nil {
			set.numbers, set.units = map[string][]int64{}, map[string][]string{}
		}
		set.numbers[l.key], set.units[l.key] = []int64{l.number}, []string{l.unit}
	}
	return set
}
