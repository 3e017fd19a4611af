// Package diff compares two profiles: which methods changed by more than noise, and how alike the
// two calling-context trees are.
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
)

// Options say how to compare.
type Options struct {
	By    model.By `json:"by"`
	Drift float64  `json:"drift"` // in points; part of every noise bound
	// Absolute compares the values as they are. Otherwise B is scaled to the same amount of work as A,
	// so the result does not depend on a run's interval or length.
	Absolute bool `json:"absolute"`
}

// Diff lists how each group changed.
type Diff struct {
	Before report.Summary `json:"before"`
	After  report.Summary `json:"after"`
	Options
	Scale     float64 `json:"scale"`     // by which B's values are multiplied
	Baseline  float64 `json:"baseline"`  // the percent of A that is taken as unchanged, and sets Scale
	Ambiguous bool    `json:"ambiguous"` // another baseline fits as well, and would show more growth
	Flagged   int     `json:"flagged"`   // rows with a change beyond its noise
	Rows      []Row   `json:"rows"`
	Omitted   int     `json:"omitted_rows"`
}

// Row is the change of one group.
type Row struct {
	Name  string     `json:"name"`
	Kind  model.Kind `json:"kind,omitempty"`
	Self  Change     `json:"self"`
	Total Change     `json:"total"`
}

// Change is in percent of A's selected samples. After is scaled.
type Change struct {
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
	Points  float64 `json:"change"`
	Noise   float64 `json:"noise"`
	Flagged bool    `json:"flagged"`
}

// Join checks that two profiles can be compared, and joins them.
func Join(a, b *model.Profile) (*model.Profile, error) {
	for i, m := range []*model.Profile{a, b} {
		if err := m.CheckAreas(); err != nil {
			return nil, fmt.Errorf("%c: %w", 'A'+i, err)
		}
	}
	if a.Type().Name != b.Type().Name {
		return nil, fmt.Errorf("cannot compare the %s of A with the %s of B; choose a --type that both have", a.Type().Name, b.Type().Name)
	}
	return model.Join(a, b), nil
}

// New compares before with after. Flagged rows come first, and then the largest changes.
func New(before, after *model.Profile, o Options) (*Diff, error) {
	both, err := Join(before, after)
	if err != nil {
		return nil, err
	}
	if o.Absolute && before.Type() != after.Type() {
		return nil, fmt.Errorf("cannot compare absolute values in %s with ones in %s", before.Type().Unit, after.Type().Unit)
	}
	d := &Diff{Before: report.Summarise(before), After: report.Summarise(after), Options: o, Scale: 1}
	groups, n := both.Group(o.By), newNoise(before, after, o.Drift)
	whole := pair{float64(d.Before.Selected), float64(d.After.Selected)}
	var base baseline
	if !o.Absolute {
		base = findBaseline(both, groups, o.By, whole, n)
		d.Scale, d.Baseline, d.Ambiguous = whole.a/whole.b/base.factor(), 100*base.a, base.ambiguous
	}
	percent := func(a, b int64) pair { return pair{100 * float64(a) / whole.a, 100 * float64(b) * d.Scale / whole.a} }
	a, b := groups.Weights(0), groups.Weights(1)
	both.Samples = base.samples
	baseA, baseB := groups.Weights(0), groups.Weights(1)
	var selves, totals []estimate
	d.Rows = make([]Row, 0, len(a)) // the estimates point into it
	for i := range a {
		if a[i].Total == 0 && b[i].Total == 0 {
			continue
		}
		self, total := percent(a[i].Self, b[i].Self), percent(a[i].Total, b[i].Total)
		d.Rows = append(d.Rows, Row{groups.Names[i], groups.Kinds[i], Change{Before: self.a, After: self.b}, Change{Before: total.a, After: total.b}})
		row := &d.Rows[len(d.Rows)-1]
		selves = append(selves, estimate{&row.Self, percent(baseA[i].Self, baseB[i].Self)})
		totals = append(totals, estimate{&row.Total, percent(baseA[i].Total, baseB[i].Total)})
	}
	n.countB *= whole.a / (whole.b * d.Scale)
	n.judge(selves, base.a, falseAlarms/2)
	n.judge(totals, base.a, falseAlarms/2)
	for _, r := range d.Rows {
		if r.flagged() {
			d.Flagged++
		}
	}
	slices.SortFunc(d.Rows, func(a, b Row) int {
		return cmp.Or(slices.Compare(b.rank(), a.rank()), cmp.Compare(a.Name, b.Name))
	})
	return d, nil
}

func (r Row) flagged() bool { return r.Self.Flagged || r.Total.Flagged }

// rank puts the method that has changed above its callers and the shared methods that it calls. They
// change by the same amount, but by a smaller part of themselves. Self time breaks a near tie.
func (r Row) rank() []float64 {
	const selfBonus = 1.1
	return []float64{max(selfBonus*r.Self.prominence(), r.Total.prominence()), math.Abs(r.Self.Points), math.Abs(r.Total.Points)}
}

func (c Change) prominence() float64 {
	if !c.Flagged {
		return 0
	}
	return c.Points * c.Points / max(c.Before, c.After)
}

func (c Change) flaggedSize() float64 {
	if c.Flagged {
		return math.Abs(c.Points)
	}
	return 0
}

// Growth is the row's largest growth that is beyond noise, in points, or 0.
func (r Row) Growth() float64 {
	return max(0, math.Copysign(r.Self.flaggedSize(), r.Self.Points), math.Copysign(r.Total.flaggedSize(), r.Total.Points))
}

// Gate fails if a group grew beyond its noise and by more than so many points.
func (d *Diff) Gate(points float64) error {
	if i := slices.IndexFunc(d.Rows, func(r Row) bool { return r.Growth() > points }); i >= 0 {
		return fmt.Errorf("the share of %s grew by %.1f points, more than the %g allowed", d.Rows[i].Name, d.Rows[i].Growth(), points)
	}
	return nil
}

// Text writes the table.
func (d *Diff) Text(out *display.Screen) {
	for i, s := range []report.Summary{d.Before, d.After} {
		out.Prose(display.Bold, "%c: %s", 'A'+i, s.Size())
		s.Warn(out)
	}
	if d.Absolute {
		out.Prose(display.Plain, "Figures are in percent of A's total.")
	} else {
		out.Prose(display.Plain, "Figures are in percent of A's total. B is scaled by %.3g, to match the %.0f%% of A that is taken as unchanged.", d.Scale, d.Baseline)
	}
	if d.Ambiguous {
		out.Prose(display.Yellow, "What seems to have shrunk may instead be unchanged, and the rest have grown. If both runs did the same work, use --absolute.")
	}
	if d.Flagged == 0 {
		out.Prose(display.Plain, "No share changed by more than its noise.")
	} else {
		out.Prose(display.Plain, "Changed by more than the noise (*): %d of %d rows.", d.Flagged, len(d.Rows)+d.Omitted)
	}
	out.Printf("\n")
	out.Row(display.Bold, "self A      B change  noise  total A      B change  noise   ", display.Bold, string(d.By))
	for _, r := range d.Rows {
		style := display.Plain
		if r.Growth() > 0 {
			style = display.Red
		} else if r.flagged() {
			style = display.Green
		}
		out.Row(style, r.Self.cells()+r.Total.cells(), report.StyleOf(r.Kind), r.Name)
	}
	if d.Omitted > 0 {
		out.Prose(display.Dim, "Rows left out: %d; -n 0 shows all.", d.Omitted)
	}
}

func (c Change) cells() string {
	mark := ' '
	if c.Flagged {
		mark = '*'
	}
	return fmt.Sprintf("%5.1f%% %5.1f%% %+6.1f %6s%c  ", c.Before, c.After, c.Points, fmt.Sprintf("±%.1f", c.Noise), mark)
}
