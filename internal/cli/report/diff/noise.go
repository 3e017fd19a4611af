package diff

import (
	"math"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
)

// Drift estimates by how many points a share may differ between two runs of one program, however
// many samples are taken. Runs differ by whole events, such as one more marking cycle or a method that is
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

// noise describes two runs of the same program: their effective numbers of samples, and the drift in points.
type noise struct{ countA, countB, drift float64 }

func newNoise(a, b *model.Profile, drift float64) noise {
	if schema.IsExact(a.Type().Name) {
		const countless = 1e18
		return noise{countless, countless, drift}
	}
	return noise{a.EffectiveCount(), b.EffectiveCount(), drift}
}

// standardErrors says how much more p has grown than q, which has no sample in common with it. The error
// is that of two binomial samples, corrected for continuity, and the drift counts as three errors.
func (n noise) standardErrors(p, q pair) float64 {
	both := p.plus(q)
	if both.a == 0 || both.b == 0 {
		return 0
	}
	inA, inB := both.a*n.countA, both.b*n.countB
	share, step := (p.a*n.countA+p.b*n.countB)/(inA+inB), 1/inA+1/inB
	change := p.b/both.b - p.a/both.a
	if math.Abs(change) <= step/2 {
		return 0
	}
	return (change - math.Copysign(step/2, change)) / math.Hypot(math.Sqrt(max(share*(1-share), 0)*step), n.drift/300/both.larger())
}

// estimate is a Change that has yet to get its noise bound.
type estimate struct {
	*Change
	inBaseline pair // the part of Before and After that is in the baseline, in percent
}

// judge gives each change its bound: the sampling error, corrected for continuity, combined with the
// drift. The changes divide the chance of a false alarm in proportion to their variance (a weighted
// Bonferroni correction), so a long tail of cold methods does not hide a hot one.
//
// n.countB is the number of samples that B would have if it were as large as A. baseline is that
// part's share of A, or 0 if B is not scaled.
func (n noise) judge(changes []estimate, baseline, chance float64) {
	var all float64
	for _, c := range changes {
		variance, _ := n.variance(c, baseline)
		all += variance
	}
	step := 1/n.countA + 1/n.countB
	for _, c := range changes {
		variance, drift := n.variance(c, baseline)
		sampling := step / 2
		if variance > 0 {
			z := math.Sqrt2 * math.Erfcinv(max(chance*variance/all, 1e-15))
			sampling += z * math.Sqrt(variance*step)
		}
		c.Points, c.Noise = c.After-c.Before, math.Hypot(100*sampling, drift)
		c.Flagged = math.Abs(c.Points) > c.Noise
	}
}

// variance is that of one sample if the row has not changed: each count is a Poisson variable, and an
// error in the baseline's count goes into the scale. The baseline's drift goes there too.
func (n noise) variance(c estimate, baseline float64) (variance, drift float64) {
	pooled := func(a, b float64) float64 { return (a*n.countA + b*n.countB) / (n.countA + n.countB) / 100 }
	row, inside := pooled(c.Before, c.After), pooled(c.inBaseline.a, c.inBaseline.b)
	if baseline == 0 {
		return row, n.drift
	}
	ratio := row / baseline
	variance = row - inside + inside*(1-ratio)*(1-ratio) + (baseline-inside)*ratio*ratio
	return max(variance, 0), n.drift * max(1, (c.After-c.inBaseline.b)/100/baseline)
}
