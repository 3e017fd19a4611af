package load

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
)

// The files are as the agent of 221822f wrote them, for a program that computes in Shop.price and
// allocates under a contended lock in Shop.restock. The checkpoint is that of a JVM that was killed.
// The totals are those that go tool pprof -raw shows.
func TestReleasedProfilesOpenWhole(t *testing.T) {
	sampled := func(samples, cpu, wall, objects, space, liveObjects, liveSpace, contentions, delay int64) map[string]int64 {
		return map[string]int64{
			"samples": samples, "cpu": cpu, "wall": wall, "alloc_objects": objects, "alloc_space": space,
			"inuse_objects": liveObjects, "inuse_space": liveSpace, "contentions": contentions, "delay": delay,
		}
	}
	for name, want := range map[string]map[string]int64{
		"finished.pb.gz":   sampled(182, 126741229, 7690069023, 6, 6063545, 6, 6063545, 10, 1021886183),
		"checkpoint.pb.gz": sampled(1680, 1171648646, 69903396007, 605, 106030491, 101, 105505683, 94, 9290352827),
		"profile-51-20270104T155957Z-98a7-000001.pb.gz": sampled(178, 142922730, 7260461455, 10, 10914381, 10, 10914381, 9, 907265041),
		"trace.pb.gz": {
			"samples": 4, "cpu": 39455190, "calls": 11, "traced_objects": 10, "traced_space": 3146208, "unused_objects": 3, "unused_space": 72,
			"unseen_objects": 7, "saved_space": 24, "replay_space": 6292344, "skipped_methods": 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string]int64{}
			for sampleType := range want {
				p, err := Files(filepath.Join("testdata/221822f", name))
				if err != nil {
					t.Fatal(err)
				}
				m, err := model.New(p, model.Selection{Type: sampleType})
				if err != nil {
					t.Fatal(err)
				}
				got[sampleType] = m.Total()
				if len(m.Types) != len(want) || m.Duration <= 0 || m.Comment("program") != "Shop" || m.Comment("host") != "shop-1" {
					t.Errorf("it has %v over %v, and the comments %q", m.Types, m.Duration, m.Comments)
				}
				for by, want := range namesIn[sampleType] {
					if !hasWeight(m, by, want) {
						t.Errorf("by %s, %s has none of the %s", by, want, sampleType)
					}
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("the totals are %v", got)
			}
		})
	}
}

var namesIn = map[string]map[model.By]string{
	"cpu":          {model.ByMethod: "Shop.main", model.ByThread: "main"},
	"wall":         {model.ByLabel(schema.StateLabel): "sleeping"},
	"alloc_space":  {model.ByLine: "Shop.restock Shop.java:21", model.ByLabel(schema.ClassLabel): "byte[]"},
	"delay":        {model.ByMethod: "Shop.restock", model.ByThread: "clerk"},
	"calls":        {model.ByMethod: "Shop.price"},
	"unused_space": {model.ByLine: "Shop.main Shop.java:34"},
}

func hasWeight(m *model.Profile, by model.By, name string) bool {
	groups := m.Group(by)
	i := slices.Index(groups.Names, name)
	return i >= 0 && groups.Weights(m.Selected)[i].Total > 0
}
