package gprof

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/cli/report/display"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

func text(t *testing.T, p *profile.Profile) string {
	g, err := New(reporttest.Model(t, p))
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	out := display.New(&b)
	g.Text(out)
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// counted has a caller that makes 1% of the calls and causes 90% of the time.
func counted() *profile.Profile {
	var stacks []reporttest.Stack
	for path, periods := range map[string]int64{"main": 0, "main cheap": 0, "main dear": 0, "main cheap work": 10, "main dear work": 90} {
		stacks = append(stacks, reporttest.Stack{Frames: strings.Fields(path), Periods: periods})
	}
	p := reporttest.Profile(stacks...)
	p.SampleType = append(p.SampleType, &profile.ValueType{Type: schema.Calls, Unit: "count"})
	for _, s := range p.Sample {
		calls := int64(1)
		if s.Value[0] == 10 {
			calls = 99
		}
		s.Value = append(s.Value, calls)
	}
	return p
}

func TestCallersGetTheTimeThatTheyCaused(t *testing.T) {
	got := text(t, counted())
	for _, want := range []string{`
100.00      1.00     1.00      100     0.01     0.01  work
`, `
                0.10    0.00      99/100         cheap [4]
                0.90    0.00       1/100         dear [3]
[2]    100.0    1.00    0.00     100         work [2]
`} {
		if !strings.Contains(got, want) || strings.Contains(got, "sample counts.") {
			t.Errorf("want exact counts and%s\nin\n%s", want, got)
		}
	}
}

func TestTimeIsConserved(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := reporttest.Model(t, reporttest.Profile(reporttest.Stacks(t)...))
		g, err := New(m)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range g.Entries {
			if e.whole != e {
				continue
			}
			// A method or cycle has exactly the time of the stacks that pass through it.
			var want Time
			for _, s := range m.Samples {
				inside := func(f int32) bool {
					name := m.Frames[f].Name
					return name == e.Name || slices.ContainsFunc(e.members, func(member *Entry) bool { return member.Name == name })
				}
				if inside(s.Stack[len(s.Stack)-1]) {
					want.Self += m.Value(s)
				} else if slices.ContainsFunc(s.Stack, inside) {
					want.Children += m.Value(s)
				}
			}
			if e.Time != want {
				t.Fatalf("%s has %+v, want %+v", e.label(), e.Time, want)
			}
		}
	})
}

func TestGprof2dotParsesIt(t *testing.T) {
	reporttest.Need(t, "gprof2dot")
	odd := reporttest.Profile(
		reporttest.Stack{Frames: []string{"[truncated]", "a", "b", "a", "two\nlines\f", "x [1]", "計算"}, Periods: 5},
		reporttest.Stack{Frames: []string{"rec", "rec", "-----"}, Periods: 5},
	)
	for name, c := range map[string]struct {
		profile *profile.Profile
		methods int
	}{"exact calls": {counted(), 4}, "cycles and odd names": {odd, 8}} {
		cmd, warnings := exec.Command("gprof2dot", "-f", "prof", "-n", "0", "-e", "0"), new(bytes.Buffer)
		cmd.Stdin, cmd.Stderr = strings.NewReader(text(t, c.profile)), warnings
		dot, err := cmd.Output()
		if nodes := bytes.Count(dot, []byte("label=")) - bytes.Count(dot, []byte(" -> ")); err != nil || warnings.Len() > 0 || nodes != c.methods {
			t.Errorf("%s: %v, %d nodes: %s\n%s", name, err, nodes, warnings, dot)
		}
	}
}
