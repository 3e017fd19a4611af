package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func timers(t *testing.T, java jvmtest.Java, args ...string) jvmtest.Java {
	t.Helper()
	java.Args = append([]string{"Timers", filepath.Join(jvmtest.Use(t).Built, "libtimers.so")}, args...)
	return java
}

func TestEachThreadsTotalIsItsClock(t *testing.T) {
	for _, engine := range []string{"signal", "safepoint"} {
		run(t, engine, func(t *testing.T) {
			p := timers(t, jvmtest.Java{Options: "engine=" + engine, Privilege: jvmtest.Contained}, "threads", "2.5").Run(t)
			stacks := p.Stacks()
			checkClose(t, "native threads of a millisecond", stacks.On("brief").CPU(), p.Truth("brief"), 2)
			var got, want float64
			for _, name := range []string{"worker-0", "worker-1", "worker-2"} {
				got, want = got+stacks.On(name).CPU(), want+p.Truth(name)
				if engine == "signal" {
					checkClose(t, name, stacks.On(name).CPU(), p.Truth(name), 2)
				}
			}
			checkClose(t, "workers", got+stacks.On("worker-N").CPU(), want, 2)
			if engine == "signal" {
				atLeast(t, 80, stacks.On("brief"), "have their native frames", has("brief_task"))
			}
		})
	}
}

// One of the offsets puts the job between two ticks, and the other under one, whether there are 100, 250 or 1,000 a second.
func TestJobAtAFixedRate(t *testing.T) {
	jvmtest.Once(t)
	for _, offset := range []string{"1500", "19500"} {
		run(t, offset, func(t *testing.T) {
			p := shares(jvmtest.Java{Privilege: jvmtest.Contained}, "fixed "+offset, "8").Run(t)
			job := p.Stacks().On("job")
			checkClose(t, "the job", job.With("Shares.fixedRate").CPU(), p.Truth("first")+p.Truth("second"), 15)
			// There are about 30 samples, and parking takes 7% of the time.
			atLeast(t, 65, job, "are in its parts", has("Shares.spinUntil"))
		})
	}
}

func TestBusyThreadInStepWithTheTicks(t *testing.T) {
	jvmtest.Once(t)
	checkSplit(t, jvmtest.Java{Privilege: jvmtest.Contained}, "periodic 4000", 5, 3)
}

// quota gives a shell command that limits its process to a quarter of a core.
func quota(t *testing.T) string {
	t.Helper()
	for root, limit := range map[string][2]string{"/sys/fs/cgroup/cpu": {"cpu.cfs_quota_us", "25000"}, "/sys/fs/cgroup": {"cpu.max", "25000 100000"}} {
		group := filepath.Join(root, fmt.Sprint("jprof-test-", os.Getpid()))
		if os.Mkdir(group, 0o755) != nil {
			continue
		}
		t.Cleanup(func() { _ = os.Remove(group) })
		if _, err := os.Stat(filepath.Join(group, limit[0])); err == nil && os.WriteFile(filepath.Join(group, limit[0]), []byte(limit[1]), 0) == nil {
			return "echo $$ >" + filepath.Join(group, "cgroup.procs")
		}
	}
	jvmtest.Need(t, false, "a control group with a CPU quota")
	return ""
}

// overload keeps every core busy twice over, until the test ends.
func overload(t *testing.T) string {
	t.Helper()
	for range 2 * runtime.NumCPU() {
		busy := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
		if err := busy.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = busy.Wait() })
	}
	return ""
}

var shortages = map[string]func(*testing.T) string{
	"one core": func(*testing.T) string { return "taskset -pc 0 $$ >/dev/null" }, "a quota": quota, "overloaded": overload,
}

// The program's system calls take under 1% of its time, but are where its threads wait for a core.
func TestWhenCoresAreShort(t *testing.T) {
	jvmtest.Once(t)
	for name, prepare := range shortages {
		t.Run(name, func(t *testing.T) {
			p := shares(jvmtest.Java{Options: "interval=1ms", Shell: prepare(t)}, "bursts", "3").Run(t)
			threads := p.Stacks().On("bursts")
			atLeast(t, 90, threads, "are in the work", has("Work.spin"))
			checkClose(t, "CPU time", threads.CPU(), p.Truth("first")+p.Truth("second"), 10)
		})
	}
}

func TestSystemCallsAreNotDisturbed(t *testing.T) {
	jvmtest.Once(t)
	for _, options := range []string{"", "interval=250us", "interval=250us,timer=sampler,events=cpu+wall"} {
		run(t, options, func(t *testing.T) {
			p := timers(t, jvmtest.Java{Options: options}, "calls", "1.5").Run(t)
			if p.Truth("disturbed") != 0 || p.Stacks().With("Timers.isDisturbed").CPU() == 0 {
				t.Errorf("the program said\n%s", &p.Stdout)
			}
		})
	}
}

func TestBesideWhatOwnsSignalsOrForbidsPerf(t *testing.T) {
	jvmtest.Once(t)
	takes := func(how string, signal syscall.Signal) jvmtest.Java {
		return timers(t, jvmtest.Java{}, how, "1.5", strconv.Itoa(int(signal)))
	}
	for name, java := range map[string]jvmtest.Java{
		"a crash reporter": takes("fatal", syscall.SIGTRAP), "a profiler": takes("fatal", syscall.SIGPROF),
		"our own signal": takes("taken", syscall.SIGSTKFLT), "a filter that kills": shares(jvmtest.Java{Privilege: jvmtest.Sandboxed}, "kernel", "1.5"),
	} {
		for _, options := range []string{"interval=10ms", "interval=1ms,events=cpu+page-faults:u"} {
			run(t, name+"/"+options, func(t *testing.T) {
				java := java
				java.Options = options
				p := java.Run(t)
				checkClose(t, "the work", p.Stacks().With("Shares.first").CPU(), p.Truth("first"), 30)
			})
		}
	}
}

// setarch makes the kernel call itself 2.6.
func TestOldKernelsTicksStayOutOfSystemCalls(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := shares(jvmtest.Java{Shell: `set -- setarch --uname-2.6 "$@"`}, "kernel", "3").Run(t)
	file, stacks := p.Profile()
	checkClose(t, "the thread", stacks.On("main").CPU(), p.Truth("main"), 15)
	atLeast(t, 90, stacks.On("main").Where(func(s jvmtest.Stack) bool { return !s.Has("Shares.main") && !s.Has("JavaMain") }), "are marked", has(schema.NotSampled))
	if inCalls := stacks.With("Shares.read").CPU(); inCalls > p.Truth("first")/5 || !hasComment(file, "note: time in the kernel") {
		t.Errorf("%v ns are in system calls, and the comments are %q", inCalls, file.Comments)
	}
}

func TestVeryDeepStacksAreSampledLessOften(t *testing.T) {
	jvmtest.Once(t)
	p, stacks := jvmtest.Java{Options: "interval=100us", Args: []string{"-Xint", "Deep", "15000", "0.7"}}.Run(t).Profile()
	if !hasComment(p, "note: samples cost too much") {
		t.Errorf("the comments are %q", p.Comments)
	}
	atLeast(t, 99, stacks.On("deep"), "are whole", whole)
}

// wakeUps counts how often the agent's threads have gone to sleep.
func wakeUps(pid int) (count int) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, file := range files {
		status, _ := os.ReadFile(file)
		if match := regexp.MustCompile(`\nvoluntary_ctxt_switches:\s*(\d+)`).FindSubmatch(status); strings.HasPrefix(string(status), "Name:\tjprof\n") {
			n, _ := strconv.Atoi(string(match[1]))
			count += n
		}
	}
	return count
}

func TestIdleJVMIsLeftAlone(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := timers(t, jvmtest.Java{Privilege: jvmtest.Contained}, "idle", "120").Start(t)
	p.Await("ready")
	written := func() time.Time {
		info, err := os.Stat(filepath.Join(p.Dir, "profile.pb.gz"))
		if err != nil {
			return time.Now()
		}
		return info.ModTime()
	}
	// The JVM's own periodic work draws a sample now and then, so not every stretch is without a wake-up.
	for range 10 {
		before, file := wakeUps(p.Cmd.Process.Pid), written()
		time.Sleep(5 * time.Second)
		if wakeUps(p.Cmd.Process.Pid) == before && written().Equal(file) && before > 0 {
			return
		}
	}
	t.Error("the agent woke, or wrote its file, in each stretch of 5 seconds")
}
