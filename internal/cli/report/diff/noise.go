package diff

import (
	"math"

	"jprof/internal/cli/profile/model"
)

// Drift estimates by how many points a share may differ between two runs of one program, however
// many samples are taken. Runs differ in lumps, such as one more marking cycle or a method that is
// compiled late, and the more of a run is compiling and collecting, the larger those are.
func Drift(a, b *model.Profile) float64 {
	const settled, unsettled, unknownShare = 1, 6, 0.25
	share := func(m *model.Profile) float64 {
		if m.JITAndGC < 0 {
			return unknownShare
		}
		return model.Percent(m.JITAndGC, m.Whole) / 100
	}
	return settled + unsettled*(share(a)+share(b))/2
}

// falseAlarms is the chance that sampling alone takes any change of a report past its bound.
const falseAlarms = 0.01

// noise describes two runs of the same program.
type noise struct{ countA, countB, drift float64 }

// judge gives each change its bound: the error of two binomial samples, corrected for continuity,
// combined with the drift. The changes divide the chance of a false alarm in proportion to their
// variance (a weighted Bonferroni correction), so a long tail of cold methods does not hide a hot one.
func (n noise) judge(changes []*Change, chance float64) {
	var all float64
	for _, c := range changes {
		all += n.variance(c)
	}
	step := 1/n.countA + 1/n.countB
	for _, c := range changes {
		sampling, variance := step/2, n.variance(c)
		if variance > 0 {
			z := math.Sqrt2 * math.Erfcinv(max(chance*variance/all, 1e-15))
			sampling += z * math.Sqrt(variance*step)
		}
		c.Points, c.Noise = c.After-c.Before, math.Hypot(100*sampling, n.drift)
		c.Flagged = math.Abs(c.Points) > c.Noise
	}
}

// variance is that of one sample, if both runs have the same true share.
func (n noise) variance(c *Change) float64 {
	share := (c.Before*n.countA + c.After*n.countB) / (n.countA + n.countB) / 100
	return max(share*(1-share), 0)
}
