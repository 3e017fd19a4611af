package calibrate

import (
	"cmp"
	"fmt"
	"strings"

	"jprof/internal/cli/report/display"
)

// noticeable is the least count in an iteration that is more than noise.
const noticeable = 0.05

// Verdict sums up an event.
type Verdict string

// Verdicts.
const (
	Confirmed    Verdict = "confirmed"    // it counts what its name says
	Differs      Verdict = "differs"      // it does not
	Classified   Verdict = "classified"   // it matches a class, and its name promises none
	Unclassified Verdict = "unclassified" // it matches none
	Silent       Verdict = "silent"       // no kernel moves it
)

// Report is a calibration, and also its JSON form.
type Report struct {
	Events  []Event  `json:"events"`
	Kernels []Kernel `json:"kernels"`
}

// Event is what was found of one event. It has an Error or a Verdict.
type Event struct {
	Name      string             `json:"event"`
	Error     string             `json:"error,omitempty"`
	Verdict   Verdict            `json:"verdict,omitempty"`
	Classes   []Class            `json:"classes,omitempty"`
	Meant     Class              `json:"expected,omitempty"`
	Deviation float64            `json:"deviation,omitempty"`
	PerSecond float64            `json:"per_second,omitempty"`
	Rates     map[string]float64 `json:"per_iteration,omitempty"` // by kernel
}

// Kernel says how a kernel ran.
type Kernel struct {
	Name        string  `json:"kernel"`
	Description string  `json:"description"`
	Nanoseconds float64 `json:"ns_per_iteration,omitempty"`
	Skipped     string  `json:"skipped,omitempty"`
}

// Text writes a line for each event, and then the kernels.
func (r *Report) Text(out *display.Screen) {
	width := len("event")
	for _, e := range r.Events {
		width = max(width, len(e.Name))
	}
	row := func(style display.Style, name string, verdict Verdict, text string) {
		out.Code(style, fmt.Sprintf("%-*s  %-12s  ", width, display.Escape(name), verdict), text)
	}
	row(display.Bold, "event", "verdict", "what it counts")
	for _, e := range r.Events {
		switch {
		case e.Error != "":
			out.Prose(display.Yellow, "%-*s  %s", width, e.Name, e.Error)
		case e.Verdict == Differs:
			row(display.Red, e.Name, e.Verdict, fmt.Sprintf("not %s, but %s", e.Meant, r.finding(e)))
		default:
			row(display.Plain, e.Name, e.Verdict, r.finding(e))
		}
	}
	if len(r.Kernels) == 0 {
		return
	}
	out.Printf("\n")
	out.Code(display.Bold, fmt.Sprintf("%-12s %9s  ", "kernel", "ns"), "one iteration")
	for _, k := range r.Kernels {
		if k.Skipped != "" {
			out.Prose(display.Yellow, "%-12s %9s  skipped: %s", k.Name, "", k.Skipped)
		} else {
			out.Code(display.Plain, fmt.Sprintf("%-12s %9.1f  ", k.Name, k.Nanoseconds), k.Description)
		}
	}
}

func (r *Report) finding(e Event) string {
	if e.PerSecond > 0 {
		return fmt.Sprintf("%s, at %.3g a nanosecond", Time, e.PerSecond/1e9)
	}
	var classes, rates []string
	for _, class := range e.Classes {
		classes = append(classes, string(class))
	}
	for _, k := range r.Kernels {
		if rate := e.Rates[k.Name]; rate >= noticeable {
			rates = append(rates, fmt.Sprintf("%.2f in %s", rate, k.Name))
		}
	}
	if rates == nil {
		return "nothing that a kernel does"
	}
	return cmp.Or(strings.Join(classes, " or "), "something else") + ": " + strings.Join(rates, ", ")
}
