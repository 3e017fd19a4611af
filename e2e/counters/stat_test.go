package counters

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jprof/internal/cli/counters/table"
	"jprof/internal/testutil/counttest"
	"jprof/internal/testutil/jvmtest"
)

func stat(t *testing.T, ordinary bool, events string, more ...string) *process {
	return start(t, ordinary, append([]string{jprof(t), "stat", "--json", "-o", "-", "-e", events}, more...)...)
}

func command(words ...string) []string { return append([]string{"--"}, words...) }

func truth(t *testing.T, p *process) float64 {
	n, err := strconv.ParseFloat(p.line("truth collections"), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestACommandByThread(t *testing.T) {
	counttest.NeedPerfAsUser(t, "page-faults", "task-clock")
	// A duration makes stat read the threads while they run, as it must on a kernel that reports no exits.
	for _, flags := range [][]string{{"--by", "thread", "--duration", "1h"}, {"--by", "thread"}} {
		p := stat(t, true, "page-faults,task-clock", append(flags, command(counted(t, "wait")...)...)...)
		p.line("ready")
		p.release()
		p.line("done")
		p.release()
		_, total := p.spans()
		all := value(t, total.Counts, "page-faults")
		for _, th := range total.Threads {
			all -= value(t, th.Counts, "page-faults")
			if th.Name == "" {
				t.Errorf("a thread has no name: %+v", th)
			}
		}
		if all != 0 {
			t.Errorf("the threads leave %v page faults", all)
		}
		var late float64
		if i := slices.IndexFunc(total.Threads, func(th table.Thread) bool { return th.ID == 0 }); i >= 0 {
			late = value(t, total.Threads[i].Counts, "page-faults")
		}
		between(t, thread(t, total, "faults"), "page-faults", pages-late, 1.1*pages)
		for i := 0; i < briefs && late == 0; i++ {
			between(t, thread(t, total, fmt.Sprint("brief-", i)), "page-faults", briefPages, 5*briefPages)
		}
		t.Logf("%v: %v page faults came before their threads were found", flags, late)
	}
}

func TestAMixOfComponentsOnACommand(t *testing.T) {
	// The shell keeps the JVM a grandchild, and runs a second one.
	twice := append([]string{"sh", "-c", `"$@" && "$1" -version; exit 7`, "sh"}, counted(t)...)
	p := stat(t, true, "JVM:::gc-count, jvm:::*, io:::write-bytes, net:::lo:rx-bytes, load:::busy-time", command(twice...)...)
	collections := truth(t, p)
	_, total := p.spans()
	between(t, total.Counts, "jvm:::gc-count", collections, collections+2) // the truth leaves out pauses of concurrent cycles
	between(t, total.Counts, "jvm:::threads-started", briefs+1, briefs+30)
	between(t, total.Counts, "jvm:::classes-loaded", 600, 5000)
	between(t, total.Counts, "jvm:::gc-time", 1e5, 1e9*total.Seconds)
	for _, c := range total.Counts {
		if strings.HasPrefix(c.Event, "jvm:::") && !strings.Contains(c.Event, ".") && (c.Value == nil || c.Note != "the sum of 2 JVMs") {
			t.Errorf("got %+v", c)
		}
	}
	_ = p.Wait()
	if p.ProcessState.ExitCode() != 7 {
		t.Errorf("%v\n%s", p.ProcessState, &p.said)
	}
	between(t, total.Counts, "net:::lo:rx-bytes", sent, math.Inf(1))
	between(t, total.Counts, "load:::busy-time", 1, math.Inf(1))
	counttest.NeedFile(t, "/proc/self/io")
	const files = (briefs + 2) * briefPages * 4096
	between(t, total.Counts, "io:::write-bytes", written+files, written+files+2*sent)
}

func TestALiveJVMAtIntervals(t *testing.T) {
	counttest.NeedPerfAsUser(t, "page-faults")
	counttest.NeedFile(t, "/proc/self/io")
	jvm := start(t, true, counted(t, "wait")...)
	jvm.line("ready")
	pid := strconv.Itoa(jvm.Process.Pid)
	byThread := stat(t, true, "page-faults,io:::write-bytes,mem:::rss", pid, "--by", "thread", "--interval", "50ms").counting()
	untilExit := stat(t, false, "jvm:::gc-count", pid).counting()
	jvm.release()
	collections := truth(t, jvm)
	_ = byThread.Process.Signal(os.Interrupt)
	intervals, total := byThread.spans()
	if !strings.Contains(start(t, true, jprof(t), "events", pid, "safepoints").line("  jvm:::sun.rt.safepoints"), "yes") {
		t.Error("events does not list the JVM's own counters")
	}
	jvm.release()
	_, last := untilExit.spans()
	between(t, last.Counts, "jvm:::gc-count", collections, collections+2)

	between(t, total.Counts, "mem:::rss", 10<<20, 4<<30)
	between(t, total.Counts, "page-faults", pages+briefs*briefPages, math.Inf(1))
	between(t, thread(t, total, "faults"), "page-faults", pages, 1.1*pages)
	between(t, thread(t, total, "faults"), "io:::write-bytes", written, written+4096)
	var faults, seconds float64
	for _, span := range intervals {
		faults, seconds = faults+value(t, span.Counts, "page-faults"), seconds+span.Seconds
	}
	if faults != value(t, total.Counts, "page-faults") || math.Abs(seconds-total.Seconds) > 1e-6 {
		t.Errorf("%d intervals have %v faults in %v s, and the total is %+v", len(intervals), faults, seconds, total.Counts)
	}
}

// Both tools count one run of a JVM, from a shell that waits for them.
func TestAgreesWithPerf(t *testing.T) {
	jvmtest.Use(t).Since(t, 25)
	_, err := exec.LookPath("perf")
	jvmtest.Need(t, err == nil, "perf")
	const events = "task-clock,page-faults,minor-faults,major-faults,context-switches,cpu-migrations"
	counttest.NeedPerf(t, strings.Split(events, ",")...)
	launcher := stat(t, false, events, command(append([]string{"sh", "-c", `echo pid $$; read line; exec "$@"`, "sh"}, counted(t)...)...)...)
	pid := launcher.line("pid")
	attached := stat(t, false, events, pid).counting()
	perf := start(t, false, "env", "LC_ALL=C", "perf", "stat", "-x,", "--log-fd", "1", "-e", events, "-p", pid, "--", "sh", "-c", "echo ready; read line")
	perf.line("ready")
	launcher.release()
	_, launched := launcher.spans()
	_, live := attached.spans()
	perf.release()
	for event := range strings.SplitSeq(events, ",") {
		fields := strings.Split(perf.line(""), ",")
		want, err := strconv.ParseFloat(fields[0], 64)
		if err != nil || !strings.HasPrefix(fields[2], event) {
			t.Fatalf("perf says %q", fields)
		} else if fields[1] == "msec" {
			want *= 1e6
		}
		t.Run(event, func(t *testing.T) {
			const shell = 5 // it may not yet wait when the first tool attaches
			between(t, live.Counts, event, 0.98*want-shell, 1.02*want+shell)
			if event == "page-faults" { // the shell's start adds too much noise to the others
				between(t, launched.Counts, event, 0.98*want, 1.02*want)
			}
		})
	}
}

func TestAnOrdinaryUserGetsAReasonAndNeverAZero(t *testing.T) {
	jvmtest.Use(t).Since(t, 25)
	const events = "context-switches,cpu-migrations,cycles,PAPI_L1_DCA,ipc,r00c0,sched:sched_switch,task-clock,page-faults"
	_, total := stat(t, true, events, command(counted(t)...)...).spans()
	for event := range strings.SplitSeq(strings.Replace(events, "r00c0", "rc0", 1), ",") {
		c := find(t, total.Counts, event)
		if c.Value == nil && !strings.HasPrefix(c.Error, "missing: ") && !strings.HasPrefix(c.Error, "forbidden: ") ||
			c.Value != nil && *c.Value == 0 && event != "cpu-migrations" && event != "rc0" {
			t.Errorf("got %+v", c)
		}
	}
}

// tracefs is mounted where only this test sees it.
func TestTracepoints(t *testing.T) {
	counttest.NeedPerf(t, "context-switches")
	jvmtest.Use(t).Since(t, 25)
	mounted := []string{"unshare", "-m", "sh", "-c", `test -e /sys/kernel/tracing/events || mount -t tracefs nodev /sys/kernel/tracing; test -e /sys/kernel/tracing/events/syscalls && exec "$@"`, "sh"}
	if said, err := exec.Command(mounted[0], append(mounted[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("there are no tracepoints of system calls: %v %s", err, said)
	}
	_, total := start(t, false, append(mounted, jprof(t), "stat", "--json", "-o", "-", "-e", "SYSCALLS:sys_*_write", "--",
		"dd", "if=/dev/zero", "of=/dev/null", "count=1000", "status=none")...).spans()
	between(t, total.Counts, "syscalls:sys_enter_write", 1000, 1000)
	between(t, total.Counts, "syscalls:sys_exit_write", 1000, 1000)
	calibration := start(t, false, append(mounted, jprof(t), "events", "--calibrate", "sched:sched_switch", "raw_syscalls:sys_enter")...)
	for _, want := range []string{"sched:sched_switch classified context switches", "raw_syscalls:sys_enter classified system calls"} {
		name, _, _ := strings.Cut(want, " ")
		if got := strings.Join(strings.Fields(name+" "+calibration.line(name)), " "); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
