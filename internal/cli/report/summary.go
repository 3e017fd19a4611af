// Package report makes the text reports: top, tree and list. Each is a value that is also its JSON form.
package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
	"jprof/internal/shared/schema"
)

// enoughSamples gives a share a 95% confidence interval of ±10 points.
const enoughSamples = 100

// Summary heads a report. Values are in the unit of Type.
type Summary struct {
	Type       model.Type    `json:"type"`
	Whole      int64         `json:"whole"`    // before filters; shares are of this
	Selected   int64         `json:"selected"` // after them
	Samples    int64         `json:"samples"`
	Duration   time.Duration `json:"duration_ns"`
	Split      *Split        `json:"split,omitempty"`
	Lost       int64         `json:"lost"`
	Unresolved int64         `json:"unresolved"`
	Truncated  int64         `json:"truncated"`
	Folded     int64         `json:"folded"`
	TooFew     bool          `json:"too_few_samples"`
	Comments   []string      `json:"comments,omitempty"`
}

// Split divides a profile by the kind of thread.
type Split struct {
	Application int64 `json:"application"`
	JIT         int64 `json:"jit"`
	GC          int64 `json:"gc"`
	Other       int64 `json:"other"`
}

// Summarise sums up the selected samples.
func Summarise(m *model.Profile) Summary {
	s := Summary{
		Type: m.Type(), Whole: m.Whole, Selected: m.Total(), Duration: m.Duration, Comments: m.Comments,
		TooFew: math.Round(m.EffectiveCount()) < enoughSamples && !schema.IsExact(m.Type().Name),
	}
	markers := []struct {
		prefix string
		sum    *int64
	}{{schema.Lost, &s.Lost}, {schema.UnresolvedPrefix, &s.Unresolved}, {schema.Truncated, &s.Truncated}, {schema.Folded, &s.Folded}}
	bits := make([]uint8, len(m.Frames))
	for i, f := range m.Frames {
		for bit, marker := range markers {
			if strings.HasPrefix(f.Name, marker.prefix) {
				bits[i] = 1 << bit
			}
		}
	}
	var split Split
	for _, sample := range m.Samples {
		s.Samples += m.Count(sample)
		*split.of(sample.ThreadKind) += m.Value(sample)
		if sample.ThreadKind != "" {
			s.Split = &split
		}
		var found uint8
		for _, f := range sample.Stack {
			found |= bits[f]
		}
		for bit, marker := range markers {
			if found&(1<<bit) != 0 {
				*marker.sum += m.Value(sample)
			}
		}
	}
	return s
}

func (s *Split) of(threadKind string) *int64 {
	switch threadKind {
	case schema.JavaThread, schema.VirtualThread, schema.NativeThread:
		return &s.Application
	case schema.JITThread:
		return &s.JIT
	case schema.GCThread:
		return &s.GC
	}
	return &s.Other
}

// Size says in a phrase how much the profile holds.
func (s Summary) Size() string {
	size := fmt.Sprintf("%s %s in %d samples", s.Type.Name, s.Type.Format(s.Selected), s.Samples)
	if s.Type.Name == schema.Samples {
		size = fmt.Sprintf("%d samples", s.Selected)
	} else if schema.IsExact(s.Type.Name) {
		size = s.Type.Name + " " + s.Type.Format(s.Selected)
	}
	if s.Duration > 0 {
		size += " over " + model.Type{Unit: "nanoseconds"}.Format(int64(s.Duration))
	}
	if s.Selected != s.Whole {
		size += fmt.Sprintf(", %.1f%% of the profile's %s", s.share(s.Selected), s.Type.Format(s.Whole))
	}
	return size
}

// Text writes the header and a blank line.
func (s Summary) Text(out *display.Screen) {
	out.Prose(display.Bold, "%s", s.Size())
	if p := s.Split; p != nil {
		out.Prose(display.Plain, "application %.1f%%, JIT %.1f%%, GC %.1f%%, other VM %.1f%%",
			s.share(p.Application), s.share(p.JIT), s.share(p.GC), s.share(p.Other))
	}
	gaps := fmt.Sprintf("lost %.1f%%, unresolved %.1f%%", s.share(s.Lost), s.share(s.Unresolved))
	if s.Truncated != 0 {
		gaps += fmt.Sprintf(", truncated %.1f%%", s.share(s.Truncated))
	}
	if s.Folded != 0 {
		gaps += fmt.Sprintf(", folded %.1f%%", s.share(s.Folded))
	}
	out.Prose(display.Plain, "%s", gaps)
	s.Warn(out)
	out.Printf("\n")
}

// Warn writes what a reader must know before trusting the figures.
func (s Summary) Warn(out *display.Screen) {
	for _, comment := range s.Comments {
		if strings.HasPrefix(comment, "note: ") {
			out.Prose(display.Yellow, "%s", comment)
		}
	}
	if s.TooFew && s.Type.Unit == "count" && s.Type.Name != schema.Samples {
		out.Prose(display.Yellow, "Too few samples to rank: profile for longer.")
	} else if s.TooFew {
		out.Prose(display.Yellow, "Too few samples to rank: profile for longer, or with a shorter --interval.")
	}
}

func (s Summary) share(v int64) float64 { return model.Percent(v, s.Whole) }

// cell is a value and its share, as wide as heading makes its title.
func (s Summary) cell(v int64) string {
	return fmt.Sprintf("%*s %5.1f%%  ", s.valueWidth(), s.Type.Format(v), s.share(v))
}

func (s Summary) heading(title string) string {
	return fmt.Sprintf("%*s %6s  ", s.valueWidth(), title, "%")
}

func (s Summary) valueWidth() int { return max(7, len(s.Type.Format(s.Whole))) }

// StyleOf is the colour of a name.
func StyleOf(kind model.Kind) display.Style {
	return map[model.Kind]display.Style{
		model.Native: display.Cyan, model.Stub: display.Cyan, model.Kernel: display.Blue, model.Marker: display.Yellow,
	}[kind]
}
