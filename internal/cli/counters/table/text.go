// Package table writes counts as text, CSV or JSON, and lists of events as text or JSON.
package table

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// Writer writes each span as soon as it gets it.
type Writer func(counters.Span) error

// Text writes for people.
func Text(w io.Writer) Writer {
	out := display.New(w)
	return func(span counters.Span) error {
		if span.Total {
			out.Prose(display.Bold, "In %.3f s:", span.Seconds)
		} else {
			out.Prose(display.Bold, "From %.3f s to %.3f s:", span.Start, span.Start+span.Seconds)
		}
		writeCounts(out, span)
		if len(span.Threads) > 0 {
			out.Printf("\n")
			writeThreads(out, span)
		}
		if !span.Total {
			out.Printf("\n")
		}
		return out.Flush()
	}
}

// writeCounts gives each reason once, after the values. Intervals leave that to the total.
func writeCounts(out *display.Screen, span counters.Span) {
	width := 0
	for _, c := range span.Counts {
		width = max(width, runewidth.StringWidth(display.Escape(c.Name)))
	}
	var reasons []string
	failed := map[string][]string{}
	for _, c := range span.Counts {
		name := runewidth.FillRight(display.Escape(c.Name), width)
		if c.Err == nil {
			out.Printf("%s\n", strings.TrimRight(fmt.Sprintf("%18s  %s  %s", amount(c.Value, c.Unit), name, display.Escape(remarks(c))), " "))
			continue
		}
		reason := c.Err.Error()
		out.Code(display.Dim, fmt.Sprintf("%18s  ", "<"+verdict(c.Err)+">"), c.Name)
		if failed[reason] == nil {
			reasons = append(reasons, reason)
		}
		failed[reason] = append(failed[reason], c.Name)
	}
	if span.Total && len(reasons) > 0 {
		out.Printf("\n")
		for _, reason := range reasons {
			out.Prose(display.Yellow, "%s: %s", strings.Join(failed[reason], ", "), reason)
		}
	}
}

// verdict is the word or two before a reason's colon, such as "missing".
func verdict(err error) string {
	if words, _, ok := strings.Cut(err.Error(), ":"); ok && len(words) <= len("not counted") {
		return display.Escape(words)
	}
	return "no value"
}

func remarks(c counters.Count) string {
	var parts []string
	if c.Seen.Seconds > 0 {
		parts = append(parts, fmt.Sprintf("at the end; mean %s, peak %s", amount(c.Seen.Mean(), c.Unit), amount(c.Seen.Peak, c.Unit)))
	}
	if c.Counted < 1 {
		parts = append(parts, fmt.Sprintf("scaled from %.1f%% of the time", 100*c.Counted))
	}
	if c.Note != "" {
		parts = append(parts, c.Note)
	}
	return strings.Join(parts, "; ")
}

// writeThreads writes a row for each thread, and a column for each event that threads have.
func writeThreads(out *display.Screen, span counters.Span) {
	rows := make([]string, 1+len(span.Threads))
	addColumn := func(heading string, cell func(counters.ThreadCounts) string) {
		cells, width := []string{heading}, runewidth.StringWidth(heading)
		for _, t := range span.Threads {
			cells = append(cells, cell(t))
			width = max(width, runewidth.StringWidth(cells[len(cells)-1]))
		}
		for i := range rows {
			rows[i] += runewidth.FillLeft(cells[i], width) + "  "
		}
	}
	for _, whole := range span.Counts {
		isIt := func(c counters.Count) bool { return c.Name == whole.Name }
		if slices.ContainsFunc(span.Threads, func(t counters.ThreadCounts) bool { return slices.ContainsFunc(t.Counts, isIt) }) {
			addColumn(display.Escape(whole.Name), func(t counters.ThreadCounts) string {
				if i := slices.IndexFunc(t.Counts, isIt); i >= 0 && t.Counts[i].Err == nil {
					return amount(t.Counts[i].Value, whole.Unit)
				}
				return "-"
			})
		}
	}
	addColumn("tid", func(t counters.ThreadCounts) string { return threadID(t.ID) })
	out.Row(display.Bold, rows[0], display.Bold, "thread")
	for i, t := range span.Threads {
		out.Row(display.Plain, rows[1+i], display.Plain, t.Name)
	}
}

func threadID(id int) string {
	if id <= 0 {
		return ""
	}
	return strconv.Itoa(id)
}

// amount writes a count in full, and anything else to three or four digits.
func amount(v float64, unit string) string {
	switch {
	case unit == "ns" && math.Abs(v) < math.MaxInt64:
		return model.Type{Unit: "nanoseconds"}.Format(int64(v))
	case unit == "bytes" && math.Abs(v) < math.MaxInt64:
		return model.Type{Unit: unit}.Format(int64(v))
	case v == math.Trunc(v) || math.Abs(v) >= 1000:
		return strings.TrimSpace(fmt.Sprintf("%.0f %s", v, display.Escape(unit)))
	}
	return strings.TrimSpace(fmt.Sprintf("%.4g %s", v, display.Escape(unit)))
}
