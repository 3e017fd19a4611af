// Package findings makes each tracing module's report from a profile. Each is a value that is also its JSON
// form.
package findings

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
	"jprof/internal/shared/schema"
)

// Report has a part for each module that the profile has.
type Report struct {
	Notes    []string `json:"notes,omitempty"`
	Lazy     *Lazy    `json:"lazy,omitempty"`
	Sections []*Table `json:"sections"`
}

// Options shape a report.
type Options struct {
	Modules []string // none means all
	Rows    int      // 0 means all
	Young   int64    // the bytes between the simulator's collections; 0 takes the run's mean
}

// Place is a line of a method.
type Place struct {
	Method string `json:"method"`
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.Method
	}
	return fmt.Sprintf("%s:%d", p.Method, p.Line)
}

// short leaves out the package.
func (p Place) short() string {
	if folder := path.Dir(p.File); folder != "." {
		p.Method = strings.TrimPrefix(p.Method, strings.ReplaceAll(folder, "/", ".")+".")
	}
	return p.String()
}

// sample is a profile's sample, with its values and labels by name.
type sample struct {
	*profile.Sample
	types map[string]int
}

func (s sample) value(sampleType string) int64 {
	if i, ok := s.types[sampleType]; ok {
		return s.Value[i]
	}
	return 0
}

func (s sample) label(key string) string { return strings.Join(s.Label[key], ",") }

func (s sample) number(key string) int64 { return append(s.NumLabel[key], 0)[0] }

// place gives a frame of the stack; 0 is the leaf.
func (s sample) place(i int) Place {
	if i >= len(s.Location) || len(s.Location[i].Line) == 0 || s.Location[i].Line[0].Function == nil {
		return Place{}
	}
	line := s.Location[i].Line[0]
	return Place{line.Function.Name, line.Function.Filename, line.Line}
}

type samples []sample

func (all samples) with(sampleType string) samples {
	return slices.DeleteFunc(slices.Clone(all), func(s sample) bool { return s.value(sampleType) == 0 })
}

// New reads a profile that was recorded with trace.
func New(p *profile.Profile, o Options) (*Report, error) {
	types := map[string]int{}
	for i, t := range p.SampleType {
		types[t.Type] = i
	}
	if _, ok := types[schema.SkippedMethods]; !ok {
		return nil, errors.New("the profile has no results of exact tracing; record one to its end with jprof run --trace")
	}
	var all samples
	for _, s := range p.Sample {
		all = append(all, sample{s, types})
	}
	r := &Report{}
	for _, c := range p.Comments {
		if strings.HasPrefix(c, schema.InexactComment) || strings.HasPrefix(c, "note: no class") {
			r.Notes = append(r.Notes, c)
		}
	}
	var present []string
	for _, m := range sections {
		if _, ok := types[m.sampleType]; !ok {
			continue
		}
		present = append(present, m.name)
		if o.Modules != nil && !slices.Contains(o.Modules, m.name) {
			continue
		}
		if m.name == schema.LazyModule {
			r.Lazy = newLazy(all, p.Comments, o)
		} else {
			r.Sections = append(r.Sections, m.make(all.with(m.sampleType)).cut(m.name, o.Rows))
		}
	}
	for _, name := range o.Modules {
		if !slices.Contains(present, name) {
			return nil, fmt.Errorf("the profile has no results of %s; it has %s", name, strings.Join(present, ", "))
		}
	}
	if unchanged := all.with(schema.SkippedMethods); len(unchanged) > 0 {
		r.Sections = append(r.Sections, skipped(unchanged).cut("skipped", o.Rows))
	}
	return r, nil
}

// Text writes every part.
func (r *Report) Text(out *display.Screen) {
	for _, note := range r.Notes {
		out.Prose(display.Yellow, "%s", note)
	}
	if r.Lazy != nil {
		r.Lazy.Text(out)
	}
	for i, t := range r.Sections {
		if i > 0 || r.Lazy != nil {
			out.Printf("\n")
		}
		t.Text(out)
	}
}

// Table is the report of a module whose findings are a ranked list.
type Table struct {
	Module  string `json:"module"`
	Summary string `json:"summary"`
	Rows    []*Row `json:"rows"`
	More    int    `json:"more_rows"`

	heading string
	index   map[Finding]*Row
}

// Finding is what a row counts. Each module uses some of the fields.
type Finding struct {
	At      Place  `json:"at"`
	From    Place  `json:"from,omitzero"`   // a caller, the source of a dependence, or an allocation site
	Within  Place  `json:"within,omitzero"` // a loop or a call
	Kind    string `json:"kind,omitempty"`
	Carried bool   `json:"carried,omitempty"`
	Field   string `json:"field,omitempty"`
	Class   string `json:"class,omitempty"`
	Value   string `json:"value,omitempty"`
}

// Row is a finding and its count.
type Row struct {
	Finding
	Count int64 `json:"count"`

	text, detail string
}

// add appends a row, with its text and a line of detail below it.
func (t *Table) add(f Finding, n int64, text, detail string) {
	if t.index[f] == nil {
		if t.index == nil {
			t.index = map[Finding]*Row{}
		}
		t.index[f] = &Row{Finding: f, text: text, detail: detail}
		t.Rows = append(t.Rows, t.index[f])
	}
	t.index[f].Count += n
}

func (t *Table) cut(module string, rows int) *Table {
	slices.SortFunc(t.Rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.text, b.text), cmp.Compare(a.detail, b.detail))
	})
	t.Module = module
	t.Rows, t.More = first(t.Rows, rows)
	return t
}

func first[T any](all []T, rows int) (shown []T, more int) {
	if rows == 0 || rows > len(all) {
		rows = len(all)
	}
	return append([]T{}, all[:rows]...), len(all) - rows
}

// Text writes the table.
func (t *Table) Text(out *display.Screen) {
	out.Prose(display.Bold, "%s: %s", t.Module, t.Summary)
	if len(t.Rows) == 0 {
		return
	}
	title, heading, _ := strings.Cut(t.heading, "  ")
	width := max(len(title), len(fmt.Sprint(t.Rows[0].Count)))
	out.Printf("%*s  %s\n", width, title, heading)
	for _, row := range t.Rows {
		out.Row(display.Plain, fmt.Sprintf("%*d  ", width, row.Count), display.Plain, row.text)
		if row.detail != "" {
			out.Row(display.Plain, strings.Repeat(" ", width+4), display.Dim, row.detail)
		}
	}
	more(out, t.More)
}

func more(out *display.Screen, rows int) {
	if rows > 0 {
		out.Prose(display.Dim, "%d more; -n 0 shows all", rows)
	}
}

func size(n int64) string { return model.Type{Unit: "bytes"}.Format(n) }
