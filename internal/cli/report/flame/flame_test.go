package flame

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"jprof/internal/cli/profile/model"
	"jprof/internal/testutil/reporttest"
)

const hostile = `</script><img src=x onerror="document.title='run'"><!--`

// page drives a flame graph as a user does, and reads only what a user sees.
type page struct {
	*testing.T
	browser context.Context
}

func (p page) open(g *Graph, err error) {
	p.Helper()
	var html strings.Builder
	path := filepath.Join(p.TempDir(), "flame.html")
	if err == nil {
		err = errors.Join(g.WriteHTML(&html), os.WriteFile(path, []byte(html.String()), 0o600))
	}
	if err == nil {
		_, err = reporttest.OpenFlame(p.browser, path)
	}
	if err != nil {
		p.Fatal(err)
	}
}

func (p page) press(keys ...string) {
	p.Helper()
	for _, key := range strings.Join(keys, "") {
		// As from a keyboard, the text comes with the key, so that a page which takes the key gets no text.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[len(events)-2].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(p.browser, input.DispatchKeyEvent, *event); err != nil {
				p.Fatal(err)
			}
		}
	}
}

func (p page) eval(script string) string {
	p.Helper()
	result, err := chromedp.Run(p.browser, chromedp.Evaluate[string](script))
	if err != nil {
		p.Fatal(err)
	}
	return result
}

// click clicks in a row, at a fraction of the graph's width.
func (p page) click(row int, across float64) {
	p.Helper()
	at, err := chromedp.Run(p.browser, chromedp.Evaluate[[2]float64](fmt.Sprintf(
		`{ const r = document.getElementById("canvas").getBoundingClientRect(); [r.x + r.width * %g, r.y + 20 * %d + 10] }`, across, row)))
	if err != nil {
		p.Fatal(err)
	}
	if err := chromedp.Do(p.browser, chromedp.MouseEvent("mouseMoved", at[0], at[1]), chromedp.MouseClickXY(at[0], at[1])); err != nil {
		p.Fatal(err)
	}
}

func (p page) colour(row int, across float64) string {
	p.Helper()
	return p.eval(fmt.Sprintf(`{ const c = document.getElementById("canvas");
		const [r, g, b, a] = c.getContext("2d").getImageData(c.width * %g, 20 * %d + 1, 1, 1).data;
		a === 0 ? "none" : r > g && b > g + 20 && r > g + 20 ? "magenta" : r > g && r > b ? "warm" : b > g + 20 ? "blue" : g > b + 15 ? "green" : "teal" }`, across, row))
}

func (p page) shows(id, want string) {
	p.Helper()
	if got := p.eval(fmt.Sprintf("document.getElementById(%q).textContent", id)); !strings.Contains(got, want) {
		p.Errorf("#%s shows %q, want %q", id, got, want)
	}
}

func (p page) isOn(name, figures string) {
	p.Helper()
	p.shows("name", name)
	p.shows("figures", figures)
}

func (p page) equal(got, want string) {
	p.Helper()
	if got != want {
		p.Errorf("got %q, want %q", got, want)
	}
}

func small(t *testing.T) *model.Profile {
	return reporttest.Model(t, reporttest.Profile(
		reporttest.Stack{Frames: []string{"App.main", "App.load", "Io.read"}, Periods: 20, Thread: "main"},
		reporttest.Stack{Frames: []string{"App.main", "App.solve > Math.root"}, Periods: 50, Thread: "main"},
		reporttest.Stack{Frames: []string{"Pool.run", "Io.read"}, Periods: 30, Thread: "pool"},
	))
}

func TestInChromium(t *testing.T) {
	reporttest.Need(t, reporttest.Chromium)
	browser, stop := reporttest.Browser()
	defer stop()
	for name, drive := range map[string]func(page){
		"mouse": func(p page) {
			p.open(New(small(p.T), "small"))
			p.shows("total", "1 s cpu")
			p.equal(p.colour(2, 0.5)+" "+p.colour(3, 0.5)+" "+p.colour(3, 0.9), "green teal none")
			p.click(2, 0.1)
			p.isOn("App.load", "200 ms, 20.0%")
			p.click(3, 0.9) // which the zoom has filled
			p.isOn("Io.read", "self 200 ms")
			p.click(0, 0.5)
			p.click(1, 0.9)
			p.isOn("Pool.run", "30.0%")
		},
		"keys": func(p page) {
			p.open(New(small(p.T), "small"))
			p.press(kb.ArrowDown, kb.ArrowDown, kb.ArrowDown)
			p.isOn("Math.root", "inlined")
			p.press(kb.ArrowUp, kb.ArrowLeft, kb.Enter, kb.ArrowDown)
			p.isOn("Io.read", "100.0% of the zoomed frame")
			p.press(kb.Backspace)
			p.isOn("App.main", "70.0%")
			p.press(kb.Escape)
			p.isOn("all", "100.0%")
			dark := p.eval("getComputedStyle(document.body).backgroundColor")
			p.press("d")
			if dark == p.eval("getComputedStyle(document.body).backgroundColor") {
				p.Error("d left the page's colour as it was")
			}
		},
		"search and inversion": func(p page) {
			p.open(New(small(p.T), "small"))
			p.press("/", "io.(read|write)")
			p.shows("matches", "500 ms, 50.0%")
			p.equal(p.colour(2, 0.9), "magenta")
			p.press(kb.Enter)
			p.isOn("Io.read", "300 ms")
			p.press("n")
			p.isOn("Io.read", "200 ms")
			p.press("i", "n")
			p.isOn("Io.read", "500 ms")
			p.press(kb.ArrowDown)
			p.isOn("Pool.run", "300 ms")
			p.press("/", "nothing(")
			p.shows("matches", "No match")
		},
		"menus": func(p page) {
			p.open(New(small(p.T), "small"))
			p.press("s", kb.ArrowUp)
			p.shows("total", "100 samples")
			p.press(kb.Escape, "t", kb.ArrowDown, kb.ArrowDown)
			p.shows("total", "30 samples")
			p.click(1, 0.1)
			p.isOn("Pool.run", "100.0%")
		},
		"kinds": func(p page) {
			p.open(New(reporttest.Collapsed(p, "a.B.c;read;sys_read_[k] 1"), "kinds"))
			p.shows("legend", "Javanativekernel")
			p.equal(p.colour(1, 0.5)+" "+p.colour(2, 0.5), "green warm")
		},
		"difference": func(p page) {
			p.open(NewDiff(reporttest.Collapsed(p, "m;a 50", "m;b 30", "m;gone 20"), reporttest.Collapsed(p, "m;a 900", "m;b 100"), 0.1, "a → b"))
			p.equal(p.colour(2, 0.5)+" "+p.colour(2, 0.95), "warm blue")
			p.click(2, 0.5)
			p.isOn("a", "50.0% → 90.0%, +40.0 points")
			p.press(kb.Escape, "s", kb.ArrowUp)
			p.click(2, 0.9)
			p.isOn("gone", "20.0% → 0.0%, -20.0 points")
		},
		"hostile names": func(p page) {
			profile := reporttest.Profile(
				reporttest.Stack{Frames: []string{hostile + "\u202e"}, Periods: 2, Thread: hostile},
				reporttest.Stack{Frames: []string{"__proto__"}, Periods: 1, Thread: "b"},
			)
			profile.Comments, profile.SampleType[1].Type = []string{hostile}, hostile
			p.open(New(reporttest.Model(p, profile), hostile))
			p.click(1, 0.3)
			p.shows("name", hostile+`\u202e`)
			for _, id := range []string{"heading", "thread", "type", "help", "tip-name"} {
				p.shows(id, hostile)
			}
			p.equal(p.eval(`[document.title, document.images.length, document.scripts.length].join()`), hostile+" · jprof,0,2")
		},
		"large and deep": func(p page) {
			g, err := New(reporttest.Model(p, reporttest.Large(50_000)), "large")
			p.open(g, err)
			if len(g.NodeName) < 500_000 {
				p.Errorf("only %d nodes", len(g.NodeName))
			}
			p.press(kb.ArrowDown)
			p.isOn("app.p0.C0.m0", "100.0%")
			p.open(New(reporttest.Collapsed(p, strings.Repeat("down;", 20_000)+"bottom 1"), "deep"))
			p.press("/", "bottom", kb.Enter)
			p.isOn("bottom", "100.0%")
			p.equal(p.eval(`String(document.getElementById("scroller").scrollTop > 390000)`), "true")
		},
	} {
		t.Run(name, func(t *testing.T) { drive(page{t, browser}) })
	}
}

func TestPageHoldsOnlyWhatIsSelected(t *testing.T) {
	p := reporttest.Profile(
		reporttest.Stack{Frames: []string{"main", "secret"}, Periods: 1, Thread: "secret"},
		reporttest.Stack{Frames: []string{"main", "work"}, Periods: 1, Thread: "main"},
	)
	m, err := model.New(p, model.Selection{Ignore: regexp.MustCompile("secret")})
	if err != nil {
		t.Fatal(err)
	}
	g, err := New(m, "")
	if err != nil {
		t.Fatal(err)
	}
	if data, err := json.Marshal(g); err != nil || strings.Contains(string(data), "secret") || g.Names[g.NodeName[2]] != "work" {
		t.Errorf("%v: %s", err, data)
	}
}
