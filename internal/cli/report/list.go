package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
	"jprof/internal/cli/report/sources"
)

// contextLines of source stand on each side of a line that has samples.
const contextLines = 3

// List is annotated source.
type List struct {
	Summary
	Methods []Listing `json:"methods"`
	Omitted int       `json:"omitted_methods"`
}

// Listing is the source of one method.
type Listing struct {
	Row
	File    string       `json:"file"`
	Origin  string       `json:"source,omitempty"`
	Warning string       `json:"warning,omitempty"`
	Lines   []SourceLine `json:"lines"`
}

// SourceLine is a line and its weight. Number 0 holds the samples whose line is unknown.
type SourceLine struct {
	Number int    `json:"line"`
	Text   string `json:"text"`
	model.Weight
}

// NewList annotates the heaviest methods that match. A limit of 0 keeps all.
func NewList(m *model.Profile, pattern *regexp.Regexp, limit int, finder *sources.Finder) (*List, error) {
	top := NewTop(m, model.ByMethod, true, 0)
	top.Rows = slices.DeleteFunc(top.Rows, func(r Row) bool { return !pattern.MatchString(r.Name) })
	if len(top.Rows) == 0 {
		return nil, errors.New("no sampled method matches the pattern; jprof top -n 0 lists them all")
	}
	l := &List{Summary: top.Summary}
	top.Rows, l.Omitted = First(top.Rows, limit)

	lines, files := map[string]map[int]model.Weight{}, map[string]string{}
	groups := m.Group(model.ByLine)
	weights := groups.Weights(m.Selected)
	for i, f := range m.Frames {
		if w := weights[groups.Of(i)]; w != (model.Weight{}) {
			if lines[f.Name] == nil {
				lines[f.Name] = map[int]model.Weight{}
			}
			lines[f.Name][max(f.Line, 0)], files[f.Name] = w, cmp.Or(files[f.Name], f.File)
		}
	}
	var wanted []string
	for _, r := range top.Rows {
		wanted = append(wanted, files[r.Name])
	}
	found := finder.Find(wanted)
	for _, r := range top.Rows {
		listing := Listing{Row: r, File: files[r.Name]}
		listing.annotate(lines[r.Name], found[listing.File])
		l.Methods = append(l.Methods, listing)
	}
	return l, nil
}

func (l *Listing) annotate(weights map[int]model.Weight, source *sources.File) {
	numbers := slices.Sorted(maps.Keys(weights))
	var text []string
	switch last := numbers[len(numbers)-1]; {
	case l.File == "" || last == 0:
		l.Warning = "The profile has no file and lines for this method."
	case source == nil:
		l.Warning = fmt.Sprintf("%s was not found; name its folder or source jar with --source.", l.File)
	default:
		l.Origin, l.Warning, text = source.Origin, source.Doubt, source.Lines
		if last > len(text) {
			l.Warning = fmt.Sprintf("This source ends before line %d, so it is not the one that was profiled.", last)
		}
	}
	next := 0
	for _, number := range numbers {
		from, to := number, number
		if number > 0 && number <= len(text) {
			from, to = max(number-contextLines, 1), min(number+contextLines, len(text))
		}
		for n := range to - max(from, next) + 1 {
			line := SourceLine{Number: max(from, next) + n}
			line.Weight = weights[line.Number]
			if line.Number > 0 && line.Number <= len(text) {
				line.Text = text[line.Number-1]
			}
			l.Lines = append(l.Lines, line)
		}
		next = to + 1
	}
}

// Text writes each method's lines.
func (l *List) Text(out *display.Screen) {
	l.Summary.Text(out)
	out.Row(display.Bold, l.heading("self")+l.heading("total"), display.Bold, " line  source")
	for _, method := range l.Methods {
		out.Printf("\n")
		out.Row(display.Bold, l.cell(method.Self)+l.cell(method.Total), display.Bold, method.Name)
		if method.Origin != "" {
			out.Row(display.Plain, "", display.Dim, method.Origin)
		}
		if method.Warning != "" {
			out.Prose(display.Yellow, "%s", method.Warning)
		}
		for i, line := range method.Lines {
			if i > 0 && line.Number != method.Lines[i-1].Number+1 {
				out.Code(display.Dim, l.cellOrBlank(0)+l.cellOrBlank(0), "    ⋮")
			}
			style, number := display.Plain, fmt.Sprintf("%5d  ", line.Number)
			if line.Total == 0 {
				style = display.Dim
			}
			if line.Number == 0 {
				number = "    ?  "
			}
			out.Code(style, l.cellOrBlank(line.Self)+l.cellOrBlank(line.Total)+number, line.Text)
		}
	}
	if l.Omitted > 0 {
		out.Prose(display.Dim, "Methods left out: %d; -n 0 shows all.", l.Omitted)
	}
}

func (l *List) cellOrBlank(v int64) string {
	if v == 0 {
		return strings.Repeat(" ", len(l.cell(0)))
	}
	return l.cell(v)
}
