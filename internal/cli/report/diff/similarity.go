package diff

import (
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// HotThreshold is the usual threshold of hot-edge coverage.
const HotThreshold = 0.1

// Similarity compares two calling-context trees by method. An edge is a whole path from a root to a
// method, and it weighs what the samples that end there weigh. Both measures run from 0 to 1.
type Similarity struct {
	// Overlap sums, over all edges, the smaller of an edge's two relative weights.
	Overlap float64 `json:"overlap"`
	// HotEdgeCoverage is the part of the reference's hot edges that are hot in the other tree too.
	HotEdgeCoverage float64 `json:"hot_edge_coverage"`
	// Threshold is the part of the heaviest edge's weight from which an edge is hot.
	Threshold    float64 `json:"threshold"`
	HotEdges     int     `json:"hot_edges"`
	CoveredEdges int     `json:"covered_edges"`
}

// Similar measures how well other agrees with reference.
func Similar(reference, other *model.Profile, threshold float64) (*Similarity, error) {
	both, err := Join(reference, other)
	if err != nil {
		return nil, err
	}
	tree := both.Group(model.ByMethod).Tree(false)
	a, b := tree.Weights(0), tree.Weights(1)
	hotInA, hotInB := hotTest(a, threshold), hotTest(b, threshold)
	s := &Similarity{Threshold: threshold}
	for n := range a {
		s.Overlap += min(float64(a[n].Self)/float64(a[0].Total), float64(b[n].Self)/float64(b[0].Total))
		if hotInA(n) {
			s.HotEdges++
			if hotInB(n) {
				s.CoveredEdges++
			}
		}
	}
	s.Overlap = min(s.Overlap, 1)
	s.HotEdgeCoverage = float64(s.CoveredEdges) / float64(s.HotEdges)
	return s, nil
}

func hotTest(weights []model.Weight, threshold float64) func(node int) bool {
	var heaviest int64
	for _, w := range weights {
		heaviest = max(heaviest, w.Self)
	}
	return func(n int) bool {
		return weights[n].Self > 0 && float64(weights[n].Self)/float64(heaviest) >= threshold
	}
}

// Text writes both measures.
func (s *Similarity) Text(out *display.Screen) {
	out.Prose(display.Plain, "degree of overlap  %5.1f%%", 100*s.Overlap)
	out.Prose(display.Plain, "hot-edge coverage  %5.1f%%  (%d of the %d hot edges of A, threshold %g)",
		100*s.HotEdgeCoverage, s.CoveredEdges, s.HotEdges, s.Threshold)
}
