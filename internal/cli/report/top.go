package report

import (
	"cmp"
	"slices"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// Top ranks groups by their weight.
type Top struct {
	Summary
	By      model.By `json:"by"`
	Rows    []Row    `json:"rows"`
	Omitted int      `json:"omitted_rows"`
	Labels  []string `json:"labels,omitempty"` // the keys that the program has set
}

// Row is a group, or a node of a tree.
type Row struct {
	Name string     `json:"name"`
	Kind model.Kind `json:"kind,omitempty"`
	model.Weight
}

// NewTop keeps the heaviest rows, by self or by total. A limit of 0 keeps all.
func NewTop(m *model.Profile, by model.By, byTotal bool, limit int) *Top {
	m.ChargeWaitsToCallers()
	t := &Top{Summary: Summarise(m), By: by, Rows: []Row{}, Labels: m.ProgramLabels()}
	groups := m.Group(by)
	for i, w := range groups.Weights(m.Selected) {
		if w != (model.Weight{}) {
			t.Rows = append(t.Rows, Row{groups.Names[i], groups.Kinds[i], w})
		}
	}
	slices.SortFunc(t.Rows, func(a, b Row) int {
		self, total := heavier(a.Self, b.Self), heavier(a.Total, b.Total)
		if byTotal {
			return cmp.Or(total, self, cmp.Compare(a.Name, b.Name))
		}
		return cmp.Or(self, total, cmp.Compare(a.Name, b.Name))
	})
	t.Rows, t.Omitted = First(t.Rows, limit)
	return t
}

// First keeps the first rows up to a limit, or all for 0, and counts the rest.
func First[T any](rows []T, limit int) (kept []T, omitted int) {
	if limit <= 0 || len(rows) <= limit {
		return rows, 0
	}
	return rows[:limit], len(rows) - limit
}

func heavier(a, b int64) int { return cmp.Compare(model.Abs(b), model.Abs(a)) }

// Text writes the table.
func (t *Top) Text(out *display.Screen) {
	t.Summary.Text(out)
	out.Row(display.Bold, t.heading("self")+t.heading("total"), display.Bold, string(t.By))
	for _, r := range t.Rows {
		out.Row(display.Plain, t.cell(r.Self)+t.cell(r.Total), StyleOf(r.Kind), r.Name)
	}
	if t.Omitted > 0 {
		out.Prose(display.Dim, "Rows left out: %d; jprof top -n 0 shows all.", t.Omitted)
	}
	if _, byLabel := t.By.Label(); len(t.Labels) > 0 && !byLabel {
		keys, _ := First(t.Labels, 8)
		out.Prose(display.Dim, "Labels: %s; jprof top --by %s ranks the values of one.", strings.Join(keys, ", "), model.ByLabel(keys[0]))
	}
}
