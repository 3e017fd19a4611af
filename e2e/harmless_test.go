package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

const fast = "interval=250us"

// checkSame runs a JVM with the agent and without, and compares what can be seen of the two.
func checkSame(t *testing.T, java jvmtest.Java) *jvmtest.Process {
	t.Helper()
	plain := java
	plain.NoAgent = true
	without, with := plain.Start(t), java.Start(t)
	if got, want := with.Wait(), without.Wait(); got != want || with.Stdout.String() != without.Stdout.String() {
		t.Errorf("with the agent: status %d\n%s%.2000s\nwithout: status %d\n%s", got, &with.Stdout, &with.Stderr, want, &without.Stdout)
	}
	return with
}

// checkProfiled allows for the stacks that overflow, which are too deep to keep their root.
func checkProfiled(t *testing.T, p *jvmtest.Process) {
	t.Helper()
	if stacks := p.Stacks().On("main"); stacks.With("Behaviour.faults").CPU()+stacks.With("Behaviour.recurse").CPU() == 0 {
		t.Error("the profile lacks the program")
	}
}

func TestFaultsAndExit(t *testing.T) {
	for name, java := range map[string]jvmtest.Java{
		"own user": {Options: fast}, "perf forbidden": {Options: fast, Privilege: jvmtest.Contained}, "safepoints": {Options: fast + ",engine=safepoint"},
	} {
		run(t, name, func(t *testing.T) {
			java.Args = []string{"Behaviour", "exit", "0.5"}
			checkProfiled(t, checkSame(t, java))
		})
	}
}

func TestFaultsWhileATrapIsBlocked(t *testing.T) {
	t.Parallel()
	checkSame(t, natives(t, jvmtest.Java{Options: fast}, "masked", "0.3"))
}

func TestQuitAndTerminate(t *testing.T) {
	t.Parallel()
	p := jvmtest.Java{Options: "interval=2ms", Args: []string{"Behaviour", "wait", "60"}}.Start(t)
	p.Await("ready")
	_ = p.Cmd.Process.Signal(syscall.SIGQUIT)
	p.Await("Full thread dump")
	_ = p.Cmd.Process.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 128+int(syscall.SIGTERM) || !strings.Contains(p.Stdout.String(), "shutdown hook") || p.Stderr.String() != "" {
		t.Errorf("status %d\n%s%s", code, &p.Stdout, &p.Stderr)
	}
	checkProfiled(t, p)
}

func TestGoFailsAlone(t *testing.T) {
	for _, fault := range []string{"panic", "nil", "unguarded", "fatal", "overflow"} {
		run(t, fault, func(t *testing.T) {
			options := fast
			if fault == "fatal" {
				options += ",engine=safepoint"
			}
			p := checkSame(t, jvmtest.Java{Hook: fault, Options: options, Args: []string{"Behaviour", "exit", "0.3"}})
			if !strings.Contains(p.Stderr.String(), "the JVM runs on") {
				t.Errorf("the agent said %q", &p.Stderr)
			}
		})
	}
}

func TestStalledGoBlocksNoThread(t *testing.T) {
	t.Parallel()
	// The rings fill in a fraction of this time.
	p := jvmtest.Java{Hook: "stall", Options: everything, Args: []string{"Behaviour", "faults", "1"}}.Start(t)
	p.Await("shutdown hook")
	if !strings.Contains(p.Stdout.String(), "caught") {
		t.Errorf("the program printed %q", &p.Stdout)
	}
	_ = p.Cmd.Process.Kill()
}

func TestSurroundingsStayTheSame(t *testing.T) {
	t.Parallel()
	checkSame(t, jvmtest.Java{
		Env: []string{"GOMEMLIMIT=1G", "GOMAXPROCS=256", "GODEBUG=gctrace=1"}, Shell: "ulimit -Sn 300",
		Args: []string{"-XX:-MaxFDLimit", "Behaviour", "surroundings", "0"},
	}).Stacks()
}

// Collectors need the low half of the address space, and some need certain places in it.
func TestGoHeapIsOutOfTheWay(t *testing.T) {
	t.Parallel()
	p := jvmtest.Java{Args: []string{"-XX:+UseSerialGC", "-Xmx64m", "Behaviour", "wait", "60"}}.Start(t)
	p.Await("ready")
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.Cmd.Process.Pid))
	if err != nil || len(maps) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		var start uint64
		// Between the JVM's own fixed places, and the program.
		if _, err := fmt.Sscanf(line, "%x-", &start); err != nil || start > 1<<37 && start < 1<<46 {
			t.Errorf("mapped: %s", line)
		}
	}
	_ = p.Cmd.Process.Kill()
}

func TestClosedStandardError(t *testing.T) {
	t.Parallel()
	// The agent has something to say, and its standard error is a pipe without a reader.
	checkSame(t, jvmtest.Java{Hook: "unknown", Shell: "mkfifo pipe; exec 3<>pipe 2>pipe 3<&-", Args: []string{"Behaviour", "exit", "0"}}).Stacks()
}

func TestBlockingCallsAreUndisturbed(t *testing.T) {
	jvmtest.Once(t)
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		p := natives(t, jvmtest.Java{Options: "interval=100us", Privilege: privilege}, "block", "2").Run(t)
		if t.Logf("%.0f calls", p.Truth("calls")); p.Truth("faults") != 0 || p.Stacks().With("Natives.blockUntil").CPU() == 0 {
			t.Errorf("the program printed\n%s", &p.Stdout)
		}
	})
}

func TestDescriptorsStayTheApplications(t *testing.T) {
	jvmtest.Once(t)
	const agentsOwn = 3 // Go's poller takes two, and the control socket one
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		java := jvmtest.Java{Options: "interval=1ms", Privilege: privilege, Shell: "ulimit -n 256", Args: []string{"Behaviour", "descriptors", "0.7"}}
		p := java.Run(t)
		java.NoAgent = true
		if got, want := p.Truth("descriptors"), java.Run(t).Truth("descriptors"); got < want-agentsOwn-2 { // and a folder and a file for a moment
			t.Errorf("the program could open %v files, and %v without the agent", got, want)
		}
		checkClose(t, "a thread that starts with none left", p.Stacks().On("starved").CPU(), p.Truth("starved"), 15)
	})
}

// Go's monitor thread would otherwise wake several times whenever the agent does.
func TestSysmonSleepsLong(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	jvmtest.Need(t, os.Geteuid() == 0, "root, to read another thread's timer slack")
	p := jvmtest.Java{Args: []string{"Behaviour", "wait", "60"}}.Start(t)
	p.Await("ready")
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.Cmd.Process.Pid))
	var slow []string
	for _, thread := range threads {
		if slack, _ := os.ReadFile("/proc/" + thread.Name() + "/timerslack_ns"); string(slack) == "250000000\n" {
			slow = append(slow, thread.Name())
		}
	}
	if len(slow) != 1 {
		t.Errorf("the threads with a long slack are %v", slow)
	}
	_ = p.Cmd.Process.Kill()
}
