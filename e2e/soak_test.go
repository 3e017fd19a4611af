package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/procfs"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

const everything = "events=cpu+wall+alloc+live+lock,interval=100us"

// soaked is a JVM that runs Soak under everything.
type soaked struct {
	*jvmtest.Process
	t    *testing.T
	proc procfs.Proc
}

func soak(t *testing.T, limit time.Duration, privilege jvmtest.Privilege, flags ...string) soaked {
	t.Helper()
	virtual := "0"
	if jvmtest.Use(t).Version >= 21 {
		virtual = "100000"
	}
	args := []string{"-Xmx1g", "-XX:ReservedCodeCacheSize=24m", "-javaagent:" + agentJar(t, "Soak"), "Soak", "5000", virtual}
	p := jvmtest.Java{Options: everything, Privilege: privilege, Args: slices.Concat(jvmtest.Mixed, flags, args), Limit: limit + 5*time.Minute}.Start(t)
	p.Await("ready")
	proc, err := procfs.NewProc(p.Cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return soaked{p, t, proc}
}

// ask runs a command of the CLI, and checks the profile that it gives.
func (s soaked) ask(args ...string) (*profile.Profile, jvmtest.Stacks) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	file := filepath.Join(s.Dir, "asked.pb.gz")
	cli := exec.CommandContext(ctx, filepath.Join(jvmtest.Root, "build/bin/jprof"), append(args, "-o", file, strconv.Itoa(s.proc.PID))...)
	if said, err := cli.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %v\n%s%.3000s%.3000s", args, err, said, &s.Stdout, &s.Stderr)
	}
	p, stacks := jvmtest.Read(s.t, file)
	for _, stack := range stacks.On("churn").Where(func(s jvmtest.Stack) bool { return !consistent(s) }) {
		s.t.Errorf("impossible: %v", stack)
	}
	if calls := stacks.On("calls").Where(whole); calls.CPU() > 1e9 {
		atLeast(s.t, 99.9, calls, "are possible", possible)
	}
	return p, stacks
}

func figure(p *profile.Profile, key string) string {
	return regexp.MustCompile(`(?m)^` + key + `: (\S+)`).FindStringSubmatch(strings.Join(p.Comments, "\n"))[1]
}

// memory adds the library's own pages to what the agent counts itself, in MiB.
func (s soaked) memory(p *profile.Profile) float64 {
	mib, _ := strconv.ParseFloat(figure(p, "memory"), 64)
	smaps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", s.proc.PID))
	ours, afterOurs := false, false
	for line := range strings.Lines(string(smaps)) {
		if fields := strings.Fields(line); !strings.HasSuffix(fields[0], ":") {
			isLibrary := strings.Contains(line, "libjprof")
			ours, afterOurs = isLibrary || afterOurs, isLibrary // its zeroed data has no name
		} else if kib, _ := strconv.ParseFloat(fields[len(fields)-2], 64); ours && fields[0] == "Rss:" {
			mib += kib / 1024
		}
	}
	return mib
}

// stop ends the first recording, which must account for the CPU time of the whole process.
func (s soaked) stop() {
	s.t.Helper()
	used, _ := s.proc.Stat()
	p, stacks := s.ask("stop")
	own, _ := time.ParseDuration(figure(p, "cost"))
	s.t.Logf("%.0f samples; %.2f%% of the CPU time is lost, and %.2f%% marked in all", stacks.Sum(schema.Samples),
		100*stacks.With(schema.Lost).CPU()/stacks.CPU(), 100*stacks.Where(jvmtest.Stack.Broken).CPU()/stacks.CPU())
	checkClose(s.t, "the profile and the agent together", stacks.CPU()/1e9+own.Seconds(), used.CPUTime(), 10)
}

func (s soaked) exit() {
	s.t.Helper()
	_ = os.WriteFile(filepath.Join(s.Dir, "exit"), nil, 0o666)
	if code := s.Wait(); code != 0 || strings.Contains(s.Stderr.String(), "has failed") {
		s.t.Errorf("status %d\n%.3000s%.3000s", code, &s.Stdout, &s.Stderr)
	}
}

// For half of the time one JVM records. Then each collector has a turn, of which the second half goes
// to attaching and stopping.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("JPROF_SOAK"))
	if err != nil {
		t.Skip("make soak runs this")
	}
	length /= 2
	t.Run("one recording", func(t *testing.T) {
		const readings = 12
		s := soak(t, length, "")
		var mib []float64
		for start := time.Now(); len(mib) < readings; {
			time.Sleep(time.Until(start.Add(length * time.Duration(len(mib)+1) / readings)))
			p, _ := s.ask("dump")
			mib = append(mib, s.memory(p))
		}
		t.Logf("the agent's memory, in MiB: %.0f", mib)
		if slices.Max(mib) >= 64 || slices.Min(mib[readings*3/4:]) > 1.1*slices.Max(mib[:readings*3/4]) {
			t.Error("it must level off under 64")
		}
		s.stop()
		s.exit()
	})
	t.Run("attaching", func(t *testing.T) {
		all := collectors(t)
		turn := length / time.Duration(len(all))
		for i, name := range slices.Sorted(maps.Keys(all)) {
			t.Run(name, func(t *testing.T) {
				start := time.Now()
				s := soak(t, turn, []jvmtest.Privilege{"", jvmtest.Contained}[i%2], all[name]...)
				for s.ask("attach", "--duration=1s"); time.Since(start) < turn/2; {
					s.ask("attach", "--duration=3s")
				}
				s.stop()
				for round := 0; round < 2 || time.Since(start) < turn; round++ {
					s.ask("attach", "--duration=1s", "--interval=100us", []string{"--events=cpu+wall+alloc+live+lock", "--engine=safepoint"}[round%2])
				}
				s.exit()
			})
		}
	})
}
