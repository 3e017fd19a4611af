package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func TestDefaultsWorkWithPprof(t *testing.T) {
	t.Parallel()
	process := shares(jvmtest.Java{}, "split", "0.7").Run(t)
	p, _ := process.Profile()
	if p.Period != 10e6 || p.DurationNanos < 0.7e9 || process.Stderr.String() != "" {
		t.Errorf("period %d, duration %d, and the agent said %q", p.Period, p.DurationNanos, &process.Stderr)
	}
	for _, prefix := range []string{"jvm: ", "engine: signal", "timer: ", "cost: "} {
		if !hasComment(p, prefix) {
			t.Errorf("no comment %q in %q", prefix, p.Comments)
		}
	}
	file := filepath.Join(process.Dir, "profile.pb.gz")
	for want, command := range map[string][]string{
		`Work\.spin`:         {"go", "tool", "pprof", "-top", file},
		`ms .* x \^= x`:      {"go", "tool", "pprof", "-list", "Work.spin", "-source_path", filepath.Join(jvmtest.Root, "testdata", "java"), file},
		`(?m)% +Work\.spin$`: {filepath.Join(jvmtest.Use(t).Built, "jprof"), "top", file},
	} {
		if said, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(said) {
			t.Errorf("%v: %v\n%s", command, err, said)
		}
	}
}

func TestNames(t *testing.T) {
	const method = "Names$Inner.\U0001D49Cb"
	source, err := os.ReadFile(filepath.Join(jvmtest.Root, "testdata", "java", "Names.java"))
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(source), "the test looks for this line")
	for name, java := range map[string]jvmtest.Java{
		"copied": {Args: []string{"Names"}}, "after another lambda": {Args: []string{"Names", "1"}},
		"through JVMTI": {Options: ",engine=safepoint,stacks=jvmti", Args: []string{"Names"}},
	} {
		run(t, name, func(t *testing.T) {
			java.Options = "interval=1ms" + java.Options
			p, stacks := java.Run(t).Profile()
			atLeast(t, 100, stacks.With(method), "have stable and whole names", func(s jvmtest.Stack) bool {
				return s.Thread == "odd \U0001F600;\n\x00é" && s.Has("java.lang.Thread.run", "Names$$Lambda.run", method)
			})
			if stacks.On("before").CPU() == 0 || stacks.On("renamed at length, café").CPU() == 0 {
				t.Error("a thread's samples lack the name that it had at the time")
			}
			var lines []string
			for i, l := range p.Location {
				for _, line := range l.Line {
					if f := line.Function; l.ID != uint64(i+1) || !utf8.ValidString(f.Name+f.SystemName+f.Filename) {
						t.Errorf("location %d is %v, of %q", i, l.ID, f.Name)
					} else if f.Name == method || f.Name == "java.lang.Thread.run" {
						lines = append(lines, f.SystemName+" "+f.Filename+":"+strconv.Itoa(int(line.Line)))
					}
				}
			}
			want := method + "([JLjava/lang/String;)V Names.java:" + strconv.Itoa(strings.Count(before, "\n")+1)
			if !slices.Contains(lines, want) || !strings.Contains(strings.Join(lines, " "), "()V java/lang/Thread.java:") {
				t.Errorf("no %q in %q", want, lines)
			}
		})
	}
}

func TestInlinedMethodsAreLinesOfOneLocation(t *testing.T) {
	t.Parallel()
	stacks := jvmtest.Java{Options: "interval=1ms", Args: []string{"Calls", "0.7"}}.Run(t).Stacks()
	atLeast(t, 30, stacks.With("Calls.level1"), "have an inlined frame", func(s jvmtest.Stack) bool {
		return len(s.Functions) > len(s.Sample.Location)
	})
}

func TestMistakesFailAtOnce(t *testing.T) {
	jvmtest.Once(t)
	for options, want := range map[string]string{
		"intervall=1ms":        `unknown option "intervall"`,
		"interval=10":          "use a number with a unit",
		"file=missing/a.pb.gz": "cannot write missing/a.pb.gz: no such file or directory",
	} {
		run(t, options, func(t *testing.T) {
			p := jvmtest.Java{Options: options, Args: []string{"Behaviour", "faults", "0"}}.Start(t)
			if code := p.Wait(); code != 1 || !strings.Contains(p.Stderr.String(), want) || strings.Contains(p.Stdout.String(), "caught") {
				t.Errorf("status %d\n%s%s", code, &p.Stdout, &p.Stderr)
			}
		})
	}
}

func TestDuration(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	process := shares(jvmtest.Java{Options: "interval=1ms,duration=300ms"}, "split", "1.5").Run(t)
	if p, stacks := process.Profile(); stacks.On("main").CPU() > float64(p.DurationNanos)*1.1 || stacks.On("main").CPU() > 0.8*process.Truth("main") || p.DurationNanos < 300e6 {
		t.Errorf("%v ns of the main thread in a profile of %v ns", stacks.On("main").CPU(), p.DurationNanos)
	}
}

func TestFoldingKeepsTotals(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := jvmtest.Java{Options: "interval=100us,memory=1", Args: []string{"Branching", "1.5"}}.Run(t)
	stacks := p.Stacks().With("Work.measure")
	checkClose(t, "CPU time", stacks.CPU(), p.Truth("branching"), 5)
	if stacks.With(schema.Folded).CPU() == 0 {
		t.Error("nothing was folded")
	}
}
