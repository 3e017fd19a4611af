// Package diff compares two profiles: which shares changed by more than noise, and how alike the
// two calling-context trees are. It may import only model, report and display.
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

// Diff lists how the share of each group changed. Shares do not depend on a run's interval or length.
type Diff struct {
	Before  report.Summary `json:"before"`
	After   report.Summary `json:"after"`
	By      model.By       `json:"by"`
	Drift   float64        `json:"drift"`   // in points; part of every noise bound
	Flagged int            `json:"flagged"` // rows with a change beyond its noise
	Rows    []Row          `json:"rows"`
	Omitted int            `json:"omitted_rows"`
}

// Row is the change of one group.
type Row struct {
	Name  string     `json:"name"`
	Kind  model.Kind `json:"kind,omitempty"`
	Self  Change     `json:"self"`
	Total Change     `json:"total"`
}

// Change is in percent of each profile's selected samples.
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

// New compares before with after, allowing for a drift in points. Flagged rows come first,
// and then the largest changes.
func New(before, after *model.Profile, by model.By, drift float64) (*Diff, error) {
	both, err := Join(before, after)
	if err != nil {
		return nil, err
	}
	d := &Diff{Before: report.Summarise(before), After: report.Summarise(after), By: by, Drift: drift}
	groups := both.Group(by)
	a, b := groups.Weights(0), groups.Weights(1)
	shares := func(a, b int64) Change {
		return Change{Before: model.Percent(a, d.Before.Selected), After: model.Percent(b, d.After.Selected)}
	}
	for i := range a {
		if a[i].Total != 0 || b[i].Total != 0 {
			d.Rows = append(d.Rows, Row{groups.Names[i], groups.Kinds[i], shares(a[i].Self, b[i].Self), shares(a[i].Total, b[i].Total)})
		}
	}
	var selves, totals []*Change
	for i := range d.Rows {
		selves, totals = append(selves, &d.Rows[i].Self), append(totals, &d.Rows[i].Total)
	}
	n := noise{before.EffectiveCount(), after.EffectiveCount(), drift}
	n.judge(selves, falseAlarms/2)
	n.judge(totals, falseAlarms/2)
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

// rank counts both columns, which puts a method whose own time changed above the callers that pass it on.
func (r Row) rank() []float64 {
	return []float64{r.Self.flaggedSize() + r.Total.flaggedSize(), math.Abs(r.Self.Points), math.Abs(r.Total.Points)}
}

func (c Change) flaggedSize() float64 {
	if c.Flagged {
		return math.Abs(c.Points)
	}
	return 0
}

// Growth is the row's largest gain of share that is beyond noise, in points, or 0.
func (r Row) Growth() float64 {
	return max(0, math.Copysign(r.Self.flaggedSize(), r.Self.Points), math.Copysign(r.Total.flaggedSize(), r.Total.Points))
}

// Gate fails if the share of a group grew beyond its noise and by more than so many points.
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
