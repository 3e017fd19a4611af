package table

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/report/display"
)

// Span is a line of JSON.
type Span struct {
	Span    string   `json:"span"` // interval or total
	Start   float64  `json:"start"`
	Seconds float64  `json:"seconds"`
	Counts  []Count  `json:"counts"`
	Threads []Thread `json:"threads,omitempty"`
}

// Thread is one thread's part of a Span. That of the other threads has no id.
type Thread struct {
	ID     int     `json:"tid,omitempty"`
	Name   string  `json:"name"`
	Counts []Count `json:"counts"`
}

// Count has a value or an error, never both.
type Count struct {
	Event   string   `json:"event"`
	Value   *float64 `json:"value"`
	Unit    string   `json:"unit,omitempty"`
	Mean    *float64 `json:"mean,omitempty"`
	Peak    *float64 `json:"peak,omitempty"`
	Counted *float64 `json:"counted,omitempty"`
	Note    string   `json:"note,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func dataOf(span counters.Span) Span {
	s := Span{Span: "interval", Start: span.Start, Seconds: span.Seconds, Counts: countsOf(span.Counts)}
	if span.Total {
		s.Span = "total"
	}
	for _, t := range span.Threads {
		s.Threads = append(s.Threads, Thread{max(t.ID, 0), t.Name, countsOf(t.Counts)})
	}
	return s
}

func countsOf(counts []counters.Count) (all []Count) {
	for _, c := range counts {
		d := Count{Event: c.Name, Unit: c.Unit}
		if c.Err != nil {
			d.Error = c.Err.Error()
		} else {
			d.Value, d.Note = &c.Value, c.Note
			if c.Counted < 1 {
				d.Counted = &c.Counted
			}
			if mean := c.Seen.Mean(); c.Seen.Seconds > 0 {
				d.Mean, d.Peak = &mean, &c.Seen.Peak
			}
		}
		all = append(all, d)
	}
	return all
}

// JSON writes an object on one line for each span.
func JSON(w io.Writer) Writer {
	return func(span counters.Span) error { return json.NewEncoder(w).Encode(dataOf(span)) }
}

// CSV writes a header, and then a row for each count.
func CSV(w io.Writer) Writer {
	rows := [][]string{{"span", "start", "seconds", "tid", "thread", "event", "value", "unit", "mean", "peak", "counted", "note", "error"}}
	return func(span counters.Span) error {
		s := dataOf(span)
		for _, t := range append([]Thread{{Counts: s.Counts}}, s.Threads...) {
			for _, c := range t.Counts {
				rows = append(rows, []string{s.Span, number(&s.Start), number(&s.Seconds), threadID(t.ID), cell(t.Name), cell(c.Event),
					number(c.Value), cell(c.Unit), number(c.Mean), number(c.Peak), number(c.Counted), cell(c.Note), cell(c.Error)})
			}
		}
		defer func() { rows = rows[:0] }()
		return csv.NewWriter(w).WriteAll(rows)
	}
}

func number(v *float64) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'f', -1, 64)
}

// cell escapes a name, so that a spreadsheet does not read it as a formula, nor a terminal as a command.
func cell(text string) string {
	text = display.Escape(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
