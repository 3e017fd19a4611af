package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// NoLabel is the group of the samples that lack a label.
const NoLabel = "[no label]"

const labelPrefix = "label:"

// ByLabel groups samples by their value of a label.
func ByLabel(key string) By { return By(labelPrefix + key) }

// Label gives the key of a By that ByLabel has made.
func (by By) Label() (key string, ok bool) { return strings.CutPrefix(string(by), labelPrefix) }

// labelsOf gives all of a sample's labels as text, the numeric ones too.
func labelsOf(s *profile.Sample) map[string][]string {
	if len(s.NumLabel) == 0 {
		return s.Label
	}
	labels := map[string][]string{}
	for key, numbers := range s.NumLabel {
		for _, n := range numbers {
			labels[key] = append(labels[key], strconv.FormatInt(n, 10))
		}
	}
	maps.Copy(labels, s.Label)
	return labels
}

// LabelKeys lists the keys of the selected samples' labels.
func (m *Profile) LabelKeys() []string {
	keys := map[string]bool{}
	for _, s := range m.Samples {
		for key := range s.Labels {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// ProgramLabels is the LabelKeys that are not jprof's own.
func (m *Profile) ProgramLabels() []string {
	return slices.DeleteFunc(m.LabelKeys(), func(key string) bool { return slices.Contains(schema.Labels, key) })
}

// CheckGrouping refuses a label that no selected sample has.
func (m *Profile) CheckGrouping(by By) error {
	key, ok := by.Label()
	if !ok || len(m.Samples) == 0 {
		return nil
	}
	keys := m.LabelKeys()
	if slices.ContainsFunc(keys, func(k string) bool { return strings.EqualFold(k, key) }) {
		return nil
	} else if len(keys) == 0 {
		keys = []string{"none"}
	}
	return fmt.Errorf("no sample has the label %q; they have %s", key, strings.Join(keys, ", "))
}

// sampleName gives the function that names a sample's group, or nil if it is frames that are grouped.
func (m *Profile) sampleName(by By) func(Sample) string {
	key, ok := by.Label()
	switch {
	case by == ByThread:
		return func(s Sample) string { return s.Thread }
	case !ok:
		return nil
	}
	keys := m.LabelKeys()
	if i := slices.IndexFunc(keys, func(k string) bool { return strings.EqualFold(k, key) }); i >= 0 && !slices.Contains(keys, key) {
		key = keys[i]
	}
	return func(s Sample) string {
		if len(s.Labels[key]) == 0 {
			return NoLabel
		}
		return strings.Join(s.Labels[key], ", ")
	}
}
