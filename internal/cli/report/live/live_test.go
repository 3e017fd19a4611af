package live

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/target/attach"
	"jprof/internal/testutil/reporttest"
)

func TestKeys(t *testing.T) {
	v := &view{Settings: Settings{By: model.ByMethod}, title: "7 Main\x1b[2J"}
	v.Update(tea.WindowSizeMsg{Width: 80, Height: 14})
	show := func(seconds int64, late string) {
		p := reporttest.Profile(
			reporttest.Stack{Frames: []string{"p.A.main", "p.A.early"}, Periods: 500, Thread: "starter", Kind: "java"},
			reporttest.Stack{Frames: []string{"p.A.main", late}, Periods: 10 * seconds, Thread: "worker\x1b]0;", Kind: "java"},
		)
		p.DurationNanos = seconds * int64(time.Second)
		v.Update(attach.Update{Profile: p})
	}
	check := func(key, want, unwanted string) {
		t.Helper()
		v.press(key)
		screen := v.View().Content
		if !strings.Contains(screen, want) || strings.Contains(screen, unwanted) || strings.Contains(screen, "\x1b") || strings.Count(screen, "\n") != 13 {
			t.Errorf("after %q, want %q and not %q:\n%s", key, want, unwanted, screen)
		}
	}
	check("", "Waiting", "self  ")
	for seconds := range int64(30) {
		show(seconds+1, "p.B.late")
	}
	check("", "100 samples over 10s", "early")
	check("w", "p.A.early", "last 10s")
	check("s", "by total", "by self")
	check("T", `worker\x1b]0;`, "p.A.early")
	check("c", "p.B\n", "p.B.late")
	check("e", "800 samples", "cpu")
	check("space", "paused", "p.C")
	show(31, "p.C.next")
	check("", "p.B\n", "p.C")
	if v.press("q") == nil || len(v.history) > 11 {
		t.Errorf("q does nothing, or %d profiles are kept", len(v.history))
	}
}
