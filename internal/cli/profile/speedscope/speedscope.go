// Package speedscope writes the JSON file that the speedscope viewer opens.
package speedscope

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"jprof/internal/cli/profile/model"
)

type file struct {
	Schema   string `json:"$schema"`
	Exporter string `json:"exporter"`
	Shared   struct {
		Frames []frame `json:"frames"`
	} `json:"shared"`
	Profiles []*thread `json:"profiles"`
}

type frame struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

type thread struct {
	Type    string    `json:"type"`
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Start   int64     `json:"startValue"`
	End     int64     `json:"endValue"`
	Samples [][]int32 `json:"samples"`
	Weights []int64   `json:"weights"`
}

// Write makes one sampled profile of each thread, the busiest first.
func Write(w io.Writer, m *model.Profile) error {
	if err := m.CheckAreas(); err != nil {
		return err
	}
	groups := m.Group(model.ByMethod)
	f := file{Schema: "https://www.speedscope.app/file-format-schema.json", Exporter: "jprof"}
	f.Shared.Frames = make([]frame, len(groups.Names))
	for i, from := range m.Frames {
		f.Shared.Frames[groups.Of(i)] = frame{from.Name, from.File}
	}
	unit := "none"
	if m.Type().Seconds() > 0 || m.Type().IsBytes() {
		unit = m.Type().Unit
	}
	threads := map[string]*thread{}
	// A profile has no order in time. In that of the tree, the viewer opens on a flame graph.
	order, leaves := make([]int, len(m.Samples)), groups.Tree(false).Leaf
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(int(leaves[a]-leaves[b]), a-b) })
	for _, i := range order {
		s := m.Samples[i]
		if m.Value(s) == 0 {
			continue
		}
		if threads[s.Thread] == nil {
			threads[s.Thread] = &thread{Type: "sampled", Name: s.Thread, Unit: unit}
		}
		t := threads[s.Thread]
		t.Samples = append(t.Samples, groups.AppendStack(make([]int32, 0, len(s.Stack)), s))
		t.Weights, t.End = append(t.Weights, m.Value(s)), t.End+m.Value(s)
	}
	f.Profiles = slices.SortedFunc(maps.Values(threads), func(a, b *thread) int {
		return cmp.Or(cmp.Compare(b.End, a.End), cmp.Compare(a.Name, b.Name))
	})
	return json.NewEncoder(w).Encode(f)
}
