package diff

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"jprof/internal/cli/profile/model"
	"jprof/internal/testutil/reporttest"
)

// program gives the time of each stack for one unit of work.
type program []stackTime

type stackTime struct {
	stack string
	time  float64
}

// randomProgram has 2 to 6 tasks of similar size. Each is a tree of its own methods, and most stacks end in
// a method that the tasks share.
func randomProgram(random *rand.Rand) (p program, tasks int) {
	var grow func(stack, name string, time float64, depth int)
	grow = func(stack, name string, time float64, depth int) {
		stack += ";" + name
		if depth == 0 {
			p = append(p, stackTime{stack, 0.3 * time}, stackTime{fmt.Sprint(stack, ";shared", random.IntN(3)), 0.7 * time})
			return
		}
		for i, callees := 0, 1+random.IntN(3); i < callees; i++ {
			grow(stack, fmt.Sprint(name, "_", i), time*(0.5+random.Float64())/float64(callees), depth-1)
		}
	}
	tasks = 2 + random.IntN(5)
	for i := range tasks {
		grow("main", fmt.Sprint("task", i), 1, random.IntN(4))
	}
	return p, tasks
}

func (p program) total(method string) (sum float64) {
	for _, s := range p {
		if strings.Contains(";"+s.stack+";", ";"+method+";") {
			sum += s.time
		}
	}
	return sum
}

// with multiplies the time of a method and of all that it calls.
func (p program) with(method string, factor float64) (changed program) {
	for _, s := range p {
		if strings.Contains(s.stack+";", ";"+method+";") {
			s.time *= factor
		}
		changed = append(changed, s)
	}
	return changed
}

// run samples the program. Each stack's time also varies by a percent from run to run.
func (p program) run(t *testing.T, random *rand.Rand, samplesPerUnit float64) *model.Profile {
	var lines []string
	for _, s := range p {
		count := distuv.Poisson{Lambda: s.time * samplesPerUnit * (1 + 0.01*random.NormFloat64()), Src: random}.Rand()
		lines = append(lines, fmt.Sprintf("%s %.0f", s.stack, count))
	}
	return reporttest.Collapsed(t, lines...)
}

// runOf is a run with between least and 100,000 samples.
func (p program) runOf(t *testing.T, random *rand.Rand, least float64) *model.Profile {
	return p.run(t, random, between(random, least, 1e5)/p.total("main"))
}

func between(random *rand.Rand, least, most float64) float64 {
	return least * math.Pow(most/least, random.Float64())
}

func compare(t *testing.T, a, b *model.Profile, absolute bool) *Diff {
	t.Helper()
	d, err := New(a, b, Options{By: model.ByMethod, Drift: 1, Absolute: absolute})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// trials counts how often something happens to 500 random programs.
func trials(t *testing.T, what string, least, most int, happens func(random *rand.Rand, p program, tasks int) bool) {
	t.Helper()
	random, count := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		if p, tasks := randomProgram(random); happens(random, p, tasks) {
			count++
		}
	}
	t.Logf("%s: %d of 500", what, count)
	if count < least || count > most {
		t.Errorf("want %d to %d", least, most)
	}
}

func TestFalseAlarms(t *testing.T) {
	const allowed = 500 * falseAlarms
	trials(t, "an unchanged program is flagged", 0, allowed, func(random *rand.Rand, p program, _ int) bool {
		return compare(t, p.runOf(t, random, 300), p.runOf(t, random, 300), false).Flagged > 0
	})
	for _, method := range []string{"task0", "shared0", "task0_0"} {
		trials(t, "a faster "+method+" fails the gate", 0, allowed, func(random *rand.Rand, p program, _ int) bool {
			p = p.with(method, between(random, 0.5, 10))
			faster := p.with(method, between(random, 0.02, 0.95))
			return compare(t, p.runOf(t, random, 300), faster.runOf(t, random, 300), false).Gate(0) != nil
		})
	}
	trials(t, "two faster tasks fail the gate", 0, allowed, func(random *rand.Rand, p program, _ int) bool {
		faster := p.with("task0", between(random, 0.05, 0.2)).with("task1", between(random, 0.4, 0.8))
		return compare(t, p.runOf(t, random, 1000), faster.runOf(t, random, 1000), false).Gate(5) != nil
	})
	trials(t, "a faster task fails the absolute gate", 0, allowed, func(random *rand.Rand, p program, _ int) bool {
		rate := between(random, 100, 1e4)
		return compare(t, p.run(t, random, rate), p.with("task0", random.Float64()).run(t, random, rate), true).Gate(0) != nil
	})
}

// The task that grows by 15% of the total must be flagged, by about that much.
func TestPower(t *testing.T) {
	slower := func(p program) program { return p.with("task0", 1+0.15*p.total("main")/p.total("task0")) }
	found := func(d *Diff) bool {
		for _, r := range d.Rows {
			if r.Name == "task0" {
				return r.Total.Flagged && math.Abs(r.Total.Points-15) < r.Total.Noise
			}
		}
		return false
	}
	withTasks := func(random *rand.Rand, least int) program {
		for {
			if p, tasks := randomProgram(random); tasks >= least {
				return p
			}
		}
	}
	trials(t, "growth is found", 480, 500, func(random *rand.Rand, _ program, _ int) bool {
		p := withTasks(random, 3)
		return found(compare(t, p.runOf(t, random, 5000), slower(p).runOf(t, random, 5000), false))
	})
	trials(t, "growth is found beside an optimisation", 475, 500, func(random *rand.Rand, _ program, _ int) bool {
		p := withTasks(random, 4)
		return found(compare(t, p.runOf(t, random, 5000), slower(p).with("task1", 0.2).runOf(t, random, 5000), false))
	})
	trials(t, "absolute growth is found", 490, 500, func(random *rand.Rand, p program, _ int) bool {
		rate := between(random, 5000, 1e5) / p.total("main")
		return found(compare(t, p.run(t, random, rate), slower(p).run(t, random, rate), true))
	})
}

func TestKnownChanges(t *testing.T) {
	shop := func(discount int) []string {
		return []string{"main;tax;mix 4000", "main;shipping;mix 2000", fmt.Sprint("main;discount;mix ", discount)}
	}
	for name, c := range map[string]struct {
		a, b      []string
		first     string
		points    float64
		ambiguous bool
	}{
		"the hot spot is fixed":      {shop(14_000), shop(1000), "discount", -65, false},
		"hardly anything is left":    {shop(994_000), shop(1000), "mix", -99.3, false},
		"it comes back":              {shop(2000), shop(14_000), "discount", 150, false},
		"the hot spot grows further": {shop(14_000), shop(20_000), "discount", 30, false},
		"a shared method is faster": {
			[]string{"main;a;mix 3000", "main;b;mix 3000", "main;c 4000"}, []string{"main;a;mix 1000", "main;b;mix 1000", "main;c 4000"}, "mix", -40, true,
		},
		"a library is called less": {
			[]string{"main;lib;a 3000", "main;lib;b 3000", "main;c 4000"}, []string{"main;lib;a 1000", "main;lib;b 1000", "main;c 4000"}, "lib", -40, true,
		},
		"a method is new":        {[]string{"main;a 10000"}, []string{"main;a 10000", "main;b 3000"}, "b", 30, false},
		"a method is nearly new": {[]string{"main;a 9980", "main;b 20"}, []string{"main;a 9980", "main;b 3020"}, "b", 30, false},
	} {
		for _, longer := range []string{"", "00"} {
			var b []string
			for _, line := range c.b {
				b = append(b, line+longer)
			}
			d := compare(t, reporttest.Collapsed(t, c.a...), reporttest.Collapsed(t, b...), false)
			if first := d.Rows[0]; first.Name != c.first || math.Abs(first.Total.Points-c.points) > 0.01 || d.Ambiguous != c.ambiguous || (d.Gate(0) != nil) != (c.points > 0) {
				t.Errorf("%s: got %+v", name, d)
			}
		}
	}
}

func TestAFasterThreadDoesNotBlameTheOthers(t *testing.T) {
	run := func(periods int64) *model.Profile {
		return reporttest.Model(t, reporttest.Profile(
			reporttest.Stack{Frames: []string{"work"}, Periods: periods, Thread: "a"}, reporttest.Stack{Frames: []string{"work"}, Periods: 5000, Thread: "b"}))
	}
	if d, err := New(run(5000), run(1000), Options{By: model.ByThread}); err != nil || d.Gate(0) != nil || d.Flagged != 1 {
		t.Errorf("got %+v, %v", d, err)
	}
}
