package delta

import (
	"fmt"
	"maps"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// followFolds relabels the earlier profile as the agent has since relabelled the same samples. When a
// label has too many values, the agent replaces the rare ones with [other], in old samples too.
func followFolds(before, now *profile.Profile) {
	values, folded := map[[2]string]bool{}, false
	for _, s := range now.Sample {
		for key, value := range s.Label {
			values[[2]string{key, value[0]}], folded = true, folded || value[0] == schema.OtherValues || value[0] == schema.OtherThreads
		}
	}
	if !folded {
		return
	}
	sets := map[string]bool{}
	for _, s := range now.Sample {
		sets[fmt.Sprint(s.Label)] = true
	}
	for _, s := range before.Sample {
		labels := maps.Clone(s.Label)
		for key, value := range labels {
			if key != schema.ThreadLabel && !values[[2]string{key, value[0]}] {
				labels[key] = []string{schema.OtherValues}
			}
		}
		if !sets[fmt.Sprint(labels)] && labels != nil {
			labels[schema.ThreadLabel] = []string{schema.OtherThreads}
		}
		if sets[fmt.Sprint(labels)] {
			s.Label = labels
		}
	}
}
