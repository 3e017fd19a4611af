package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/report/display"
	"jprof/internal/shared/perfevent"
)

// Events is a list of events, and also its JSON form.
type Events []Event

// Event says whether an event works here.
type Event struct {
	Group       string `json:"group"`
	Name        string `json:"event"`
	Unit        string `json:"unit,omitempty"`
	Level       bool   `json:"level,omitempty"`
	Description string `json:"description"`
	Works       bool   `json:"works"`
	Reason      string `json:"reason,omitempty"`
}

// NewEvent makes a row.
func NewEvent(group string, e counters.Event) Event {
	row := Event{Group: group, Name: e.Name, Unit: e.Unit, Level: e.Instant, Description: e.Description, Works: e.Err == nil}
	if e.Err != nil {
		row.Reason = e.Err.Error()
	}
	return row
}

// FoldTracepoints leaves a row for each system of tracepoints, of which a kernel has thousands.
func (l Events) FoldTracepoints() (folded Events) {
	type system struct{ row, points int }
	systems := map[string]system{}
	for _, e := range l {
		name, _, _ := strings.Cut(e.Name, ":")
		if !strings.HasPrefix(e.Description, perfevent.Tracepoint) {
			folded = append(folded, e)
			continue
		}
		s, ok := systems[name]
		if !ok {
			s.row, folded = len(folded), append(folded, e)
		} else {
			folded[s.row].Name, folded[s.row].Description = name+":*", fmt.Sprintf("%d tracepoints; jprof events '%s:*' lists them", s.points+1, name)
		}
		systems[name] = system{s.row, s.points + 1}
	}
	return folded
}

// Text numbers the reasons, and gives each once, below its group.
func (l Events) Text(out *display.Screen) {
	for len(l) > 0 {
		end, width := 0, 0
		for ; end < len(l) && l[end].Group == l[0].Group; end++ {
			width = max(width, runewidth.StringWidth(display.Escape(l[end].Name)))
		}
		out.Prose(display.Bold, "%s", l[0].Group)
		var reasons []string
		for _, e := range l[:end] {
			style, works := display.Plain, "yes"
			if !e.Works {
				if !slices.Contains(reasons, e.Reason) {
					reasons = append(reasons, e.Reason)
				}
				style, works = display.Dim, fmt.Sprintf("no (%d)", 1+slices.Index(reasons, e.Reason))
			}
			description := e.Description
			if e.Unit != "" {
				description += " [" + e.Unit + "]"
			}
			out.Code(style, fmt.Sprintf("  %s  %-6s  ", runewidth.FillRight(display.Escape(e.Name), width), works), description)
		}
		for i, reason := range reasons {
			out.Prose(display.Yellow, "  (%d) %s", i+1, reason)
		}
		l = l[end:]
		if len(l) > 0 {
			out.Printf("\n")
		}
	}
}
