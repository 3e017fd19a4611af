package counters

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"
)

// script is a component that gives one list of readings at each Read. Its events need no prefix.
type script struct{ reads [][]Reading }

func (*script) Name() string                          { return "script" }
func (*script) List(int) []Event                      { return nil }
func (*script) Start(int)                             {}
func (*script) Close()                                {}
func (s *script) Open([]string, *Target) (Set, error) { return s, nil }

func (*script) Canonical(name string) ([]string, error) {
	if name == "typo" {
		return nil, errors.New("unknown event")
	}
	return []string{strings.ToLower(name)}, nil
}

func (s *script) Read(bool) (next []Reading) {
	next, s.reads = s.reads[0], s.reads[1:]
	return next
}

func reading(name string, value float64, enabled, running uint64) Reading {
	return Reading{Event: Event{Name: name}, Value: value, Enabled: enabled, Running: running}
}

func on(thread int, r Reading) Reading {
	r.Thread = Thread{thread, fmt.Sprint("t", thread)}
	return r
}

func show(span Span) string {
	var b strings.Builder
	for _, t := range append([]ThreadCounts{{Counts: span.Counts}}, span.Threads...) {
		if t.ID != 0 {
			fmt.Fprintf(&b, "| %s ", t.Name)
		}
		for _, c := range t.Counts {
			switch {
			case c.Err != nil:
				verdict, _, _ := strings.Cut(c.Err.Error(), ":")
				fmt.Fprintf(&b, "%s=<%s> ", c.Name, verdict)
			case c.Counted < 1:
				fmt.Fprintf(&b, "%s=%v@%v ", c.Name, c.Value, c.Counted)
			default:
				fmt.Fprintf(&b, "%s=%v ", c.Name, c.Value)
			}
		}
	}
	return strings.TrimSpace(b.String())
}

// expect counts with an interval of two seconds for each read, and compares each report, the total last.
func expect(t *testing.T, c Component, events string, want ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s, err := Components{c}.Open([]string{events}, &Target{})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		s.Start(1)
		var got []string
		_, err = s.Run(2*time.Second, time.Duration(len(want)-1)*2*time.Second, nil, func(span Span) error {
			got = append(got, show(span))
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v\n%s\nwant\n%s", err, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestMultiplexingScalesEachSpanByItsOwnTimes(t *testing.T) {
	expect(t, &script{[][]Reading{
		{reading("cycles", 100, 1000, 250), reading("instructions", 800, 1000, 1000)},
		{reading("cycles", 100, 2000, 250), reading("instructions", 1600, 2000, 2000)},
		{reading("cycles", 600, 3000, 750), reading("instructions", 2400, 3000, 3000)},
		{reading("cycles", 600, 3000, 750), reading("instructions", 2400, 3000, 3000)},
	}}, "cycles,IPC",
		"cycles=400@0.25 ipc=2@0.25",
		"cycles=<not counted> ipc=<not counted>",
		"cycles=1000@0.5 ipc=0.8@0.5",
		"cycles=0 ipc=<undefined>",
		"cycles=2400@0.25 ipc=1@0.25")
}

func TestPresetsAndFormulas(t *testing.T) {
	missing := Reading{Event: Event{Name: "cycles", Err: errors.New("missing: no counter")}}
	want := "PAPI_TOT_INS=30 branch-miss-rate=10 PAPI_TOT_CYC=<missing> rate=15 none=<not found> huge=<undefined>"
	expect(t, &script{[][]Reading{{reading("instructions", 30, 0, 0), reading("branches", 100, 0, 0), reading("branch-misses", 10, 0, 0), missing}}},
		"papi_tot_ins, branch-miss-rate+PAPI_TOT_CYC, rate = PAPI_TOT_INS/Seconds, none=other+1, huge=1e300*1e300", want, want)
}

func TestThreadsAddUpToTheTotal(t *testing.T) {
	expect(t, &script{[][]Reading{
		{reading("a", 10, 0, 0), on(7, reading("a", 3, 0, 0)), on(8, reading("a", 6, 0, 0)), reading("b", 1, 0, 0)},
		{reading("a", 15, 0, 0), on(7, reading("a", 8, 0, 0))},
	}}, "a,b,half=a/2",
		"a=10 b=1 half=5 | t8 a=6 half=3 | t7 a=3 half=1.5 | [other threads] a=1 half=0.5",
		"a=5 b=0 half=2.5 | t7 a=5 half=2.5",
		"a=15 b=1 half=7.5 | t7 a=8 half=4 | t8 a=6 half=3 | [other threads] a=1 half=0.5")
}

func TestEventsThatAppearLater(t *testing.T) {
	level := Reading{Event: Event{Name: "x:Level", Instant: true}, Value: 4}
	expect(t, &script{[][]Reading{nil, {level, reading("x:count", 2, 0, 0)}, {level, reading("x:count", 5, 0, 0)}}}, "x:*,x:level,y",
		"x:*=<not found> x:level=<not found> y=<not found>",
		"x:Level=4 x:count=2 y=<not found>",
		"x:Level=4 x:count=3 y=<not found>",
		"x:Level=4 x:count=5 y=<not found>")
}

func TestPolledKeepsTheLastValuesOfAProcessThatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		look := func(int) ([]Reading, error) {
			seconds := time.Since(start).Seconds()
			if seconds > 10 {
				return nil, ErrEnded
			}
			return []Reading{reading("total", 100+seconds, 0, 0), {Event: Event{Name: "level", Instant: true}, Value: 5 - math.Abs(seconds-5)}}, nil
		}
		c := Components{Polled{Prefix: "p", Period: 10 * time.Millisecond, Source: func(*Target) (Source, error) { return PollFunc(look), nil }}}
		if _, err := c.Open([]string{"p:::typo"}, &Target{PID: 1}); err == nil {
			t.Error("an unknown event is accepted")
		}
		s, err := c.Open([]string{" P ::: "}, &Target{PID: 1})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		s.Start(1)
		span, _ := s.Run(0, 12*time.Second, nil, func(Span) error { return nil })
		total, level := span.Counts[0], span.Counts[1]
		near := func(a, b float64) bool { return math.Abs(a-b) < 0.02 }
		if !near(total.Value, 10) || !strings.HasPrefix(total.Note, "as last seen, 2.0") || !near(level.Value, 0) || !near(level.Seen.Peak, 5) || !near(level.Seen.Mean(), 2.5) {
			t.Errorf("got %+v", span.Counts)
		}
	})
}

func TestSplit(t *testing.T) {
	got := Split([]string{"\ufeff a\rb+c\r\nd,,", "cpu/event=1,umask=2/u,msr/tsc/+e", "r=a/b + {cpu/x=1,y=2/},s = c/d", "net:::lo:*"})
	want := []string{"a", "b", "c", "d", "cpu/event=1,umask=2/u", "msr/tsc/", "e", "r=a/b + {cpu/x=1,y=2/}", "s = c/d", "net:::lo:*"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBadLists(t *testing.T) {
	var many []string
	for i := range MaxEvents + 1 {
		many = append(many, fmt.Sprint("e", i))
	}
	for list, want := range map[string]string{
		", ,": "no event", "a,typo": "unknown event", "x:::y": "the components are script", "=a": "needs a name", "r=a+": "bad formula for r",
		"r=typo": "needs braces", "r={a*}": "several events", "a,A=b": "two events", "r=a,r=b": "two events", strings.Join(many, ","): "at most",
	} {
		if _, err := (Components{&script{}}).Open([]string{list}, &Target{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", list, err, want)
		}
	}
}

// Splitting loses nothing but separators and spaces.
func FuzzSplit(f *testing.F) {
	f.Add("a+b,cpu/x=1,y/,r={a,b}/c")
	bare := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == '+' || r == '\ufeff' || unicode.IsSpace(r) }), "")
	}
	f.Fuzz(func(t *testing.T, list string) {
		if items := Split([]string{list}); utf8.ValidString(list) && bare(strings.Join(items, "")) != bare(list) {
			t.Errorf("%q became %q", list, items)
		}
		_, _ = Components{&script{}}.plan([]string{list})
	})
}
