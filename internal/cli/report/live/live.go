// Package live shows the top of a recording in the terminal while it is being made.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/delta"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// window is how far back the view looks, so that it follows a program that changes.
const window = 10 * time.Second

// roomForNotes is the least height at which a profile's notes leave room for its rows.
const roomForNotes = 20

// Settings are what the view begins with. Keys change them.
type Settings struct {
	Selection model.Selection
	By        model.By
	ByTotal   bool
}

// Run shows the view until the user quits, ctx ends or the JVM does. It returns the latest profile,
// which is nil if none has come.
func Run(ctx context.Context, r *attach.Recording, s Settings) (*profile.Profile, error) {
	v := &view{
		Settings: s, title: fmt.Sprintf("%d %s", r.PID, r.Command()[0]), updates: r.Updates,
		request: func() { _ = r.Send(control.Dump, "") }, colour: display.New(os.Stdout).Colour,
	}
	if _, err := tea.NewProgram(v, tea.WithContext(ctx), tea.WithoutSignalHandler()).Run(); err != nil && ctx.Err() == nil {
		return nil, err
	}
	if errors.Is(v.err, attach.ErrEnded) && v.latest() != nil {
		v.err = nil
	}
	return v.latest(), v.err
}

type view struct {
	Settings
	title   string
	updates <-chan attach.Update
	request func()
	colour  bool

	history       []*profile.Profile // from the last one before the window
	asked         time.Time          // zero while no request waits for its answer
	whole, paused bool
	width, height int
	top           *report.Top
	problem, err  error
}

// due says that it is time for a new profile.
type due struct{}

func dueIn(d time.Duration) tea.Cmd { return tea.Tick(d, func(time.Time) tea.Msg { return due{} }) }

func (v *view) receive() tea.Msg { return <-v.updates }

func (v *view) Init() tea.Cmd { return tea.Batch(v.receive, dueIn(300*time.Millisecond)) }

func (v *view) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch m := message.(type) {
	case tea.WindowSizeMsg:
		v.width, v.height = m.Width, m.Height
	case tea.KeyPressMsg:
		return v, v.press(m.String())
	case due:
		v.asked = time.Now()
		v.request()
	case attach.Update:
		return v, v.take(m)
	}
	return v, nil
}

// take stores an update. If the profile was slow to make, the next request waits longer, to spare the JVM.
func (v *view) take(u attach.Update) (next tea.Cmd) {
	const waitsPerCost = 20
	v.err = u.Err
	if u.Err == nil {
		v.history = append(v.history, u.Profile)
		for len(v.history) > 2 && u.Profile.DurationNanos-v.history[1].DurationNanos >= int64(window) {
			v.history = slices.Delete(v.history, 0, 1)
		}
	}
	if u.Final {
		return tea.Quit
	}
	if !v.paused {
		v.rank()
	}
	if !v.asked.IsZero() {
		next, v.asked = dueIn(min(max(time.Second, waitsPerCost*time.Since(v.asked)), window)), time.Time{}
	}
	return tea.Batch(v.receive, next)
}

func (v *view) latest() *profile.Profile {
	if len(v.history) == 0 {
		return nil
	}
	return v.history[len(v.history)-1]
}

func (v *view) press(key string) tea.Cmd {
	key = strings.ToLower(key)
	switch key {
	case "q", "esc", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "space":
		v.paused = !v.paused
		return nil
	case "s":
		v.ByTotal = !v.ByTotal
	case "w":
		v.whole = !v.whole
	case "e":
		v.nextType()
	default:
		i := slices.IndexFunc(model.Groupings, func(by model.By) bool { return string(by[:1]) == key })
		if i < 0 {
			return nil
		}
		v.By = model.Groupings[i]
	}
	v.rank()
	return nil
}

func (v *view) nextType() {
	if p := v.latest(); p != nil && len(p.SampleType) > 0 {
		shown := cmp.Or(v.Selection.Type, p.DefaultSampleType)
		i := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return strings.EqualFold(t.Type, shown) })
		v.Selection.Type = p.SampleType[(i+1)%len(p.SampleType)].Type
	}
}

func (v *view) rank() {
	now := v.latest()
	if now == nil {
		return
	}
	var before *profile.Profile
	if !v.whole && len(v.history) > 1 && now.DurationNanos > int64(window) {
		before = v.history[0]
	}
	p, err := delta.Since(before, now)
	var m *model.Profile
	if err == nil {
		m, err = model.New(p, v.Selection)
	}
	v.top, v.problem = nil, err
	if err == nil {
		v.top = report.NewTop(m, v.By, v.ByTotal, 0)
	}
}

func (v *view) View() tea.View {
	span, order := fmt.Sprintf("last %v", window), "self"
	if v.whole {
		span = "since the start"
	}
	if v.ByTotal {
		order = "total"
	}
	if v.paused {
		order += ", paused"
	}
	keys := v.lines(func(out *display.Screen) {
		out.Prose(display.Dim, "q quit  m l c p t group  s sort  w window  e sample type  space pause")
	})
	body := v.lines(func(out *display.Screen) {
		out.Code(display.Bold, "", fmt.Sprintf("%s: %s, by %s", v.title, span, order))
		switch {
		case v.problem != nil:
			out.Prose(display.Yellow, "%v", v.problem)
		case v.top == nil:
			out.Prose(display.Plain, "Waiting for the first samples.")
		default:
			visible := *v.top
			visible.Rows, _ = report.First(visible.Rows, max(v.height, 1))
			if v.height < roomForNotes {
				visible.Comments = nil
			}
			visible.Text(out)
		}
	})
	screen := make([]string, max(v.height-len(keys), 0))
	copy(screen, body)
	shown := tea.NewView(strings.Join(append(screen, keys...), "\n"))
	shown.AltScreen = true
	return shown
}

func (v *view) lines(draw func(*display.Screen)) []string {
	var text strings.Builder
	out := display.New(&text)
	out.Width, out.Colour = v.width, v.colour
	draw(out)
	_ = out.Flush() // a write to memory cannot fail
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
