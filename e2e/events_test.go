package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func labelled(stacks jvmtest.Stacks, key, value string) jvmtest.Stacks {
	return stacks.Where(func(s jvmtest.Stack) bool { return s.Sample.HasLabel(key, value) })
}

// forThreadKinds gives each kind its limit in percent.
func forThreadKinds(t *testing.T, test func(t *testing.T, kind string, percent float64)) {
	t.Helper()
	run(t, "platform", func(t *testing.T) { test(t, "platform", 5) })
	run(t, "virtual", func(t *testing.T) {
		jvmtest.Use(t).Since(t, 21)
		test(t, "virtual", 10)
	})
}

// Before JDK 24, a virtual thread that waits for a monitor keeps its carrier.
const carriers = "-Djdk.virtualThreadScheduler.parallelism=128"

func TestWallTimeByState(t *testing.T) {
	forThreadKinds(t, func(t *testing.T, kind string, percent float64) {
		p := jvmtest.Java{Options: "events=wall,interval=2ms", Args: []string{carriers, "Waits", "states", kind, "2.5"}}.Run(t)
		stacks := p.Stacks()
		for method, state := range map[string]string{
			"shortSleep": schema.Sleeping, "longSleep": schema.Sleeping, "park": schema.Parked, "compute": schema.Running,
			"enter": schema.Locked, "lock": schema.Locked, "read": schema.IO,
		} {
			checkClose(t, method, labelled(stacks.With("Waits."+method), schema.StateLabel, state).Sum(schema.Wall), p.Truth(method), percent)
		}
		checkClose(t, "a wait that never ends", labelled(stacks.On("forever"), schema.StateLabel, schema.Parked).Sum(schema.Wall), p.Truth("forever"), 10)
	})
}

func TestLockWaits(t *testing.T) {
	forThreadKinds(t, func(t *testing.T, kind string, percent float64) {
		p := jvmtest.Java{Options: "events=lock", Args: []string{carriers, "Waits", "locks", kind, "1"}}.Run(t)
		stacks := p.Stacks()
		for method, class := range map[string]string{"enter": "Waits$Ledger", "lock": "java.util.concurrent.locks.ReentrantLock"} {
			checkClose(t, method, labelled(stacks.With("Waits."+method), schema.ClassLabel, class).Sum(schema.Delay), p.Truth(method), percent)
		}
		if sleeps := stacks.With("Waits.hold", "java.lang.Thread.sleep"); sleeps.Sum(schema.Delay) > stacks.Sum(schema.Delay)/100 {
			t.Errorf("sleeps count as waits for locks: %v", sleeps)
		}
	})
}

func TestWaitsShorterThanTheInterval(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := jvmtest.Java{Options: "events=lock,lock-interval=200us", Args: []string{"Waits", "brief", "platform", "1.5"}}.Run(t)
	checkClose(t, "lock", p.Stacks().With("Waits.lock").Sum(schema.Delay), p.Truth("lock"), 5)
}

func TestAllocatedBytes(t *testing.T) {
	jvmtest.Use(t).Since(t, 11)
	for _, collector := range []string{"G1", "Serial"} {
		run(t, collector, func(t *testing.T) {
			// 32,000 samples of each size are off by 0.6% by chance, and JDK 11's by 2.6% more.
			p := jvmtest.Java{Options: "events=alloc", Args: []string{"-XX:+Use" + collector + "GC", "-Xmx256m", "Allocations", "sizes", "2000"}}.Run(t)
			stacks := p.Stacks()
			for method, class := range map[string]string{"small": "int[]", "medium": "long[]", "large": "byte[]"} {
				checkClose(t, method, labelled(stacks.With("Allocations."+method), schema.ClassLabel, class).Sum(schema.AllocSpace), p.Truth(method), 5)
			}
			checkClose(t, "small objects", stacks.With("Allocations.small").Sum(schema.AllocObjects), 2000<<17, 5)
			if removable := p.Truth("removable"); removable > 2000*24<<18/4 {
				t.Errorf("escape analysis has left %v bytes", removable)
			}
		})
	}
}

func TestLeakUnderChurn(t *testing.T) {
	jvmtest.Use(t).Since(t, 11)
	for name, flags := range collectors(t) {
		run(t, name, func(t *testing.T) {
			p := jvmtest.Java{Options: "events=live,alloc-interval=128k", Args: append(flags, "-Xmx400m", "-Xlog:gc", "Allocations", "leak")}.Run(t)
			profile, stacks := p.Profile()
			if hasComment(profile, "note: live explains") {
				t.Errorf("a recording from the start says %q", profile.Comments)
			}
			checkClose(t, "the leak", stacks.With("Allocations.leak").Sum(schema.InuseSpace), 100<<20, 25)
			if churn := stacks.With("Allocations.churn").Sum(schema.InuseSpace); churn > 10<<20 || strings.Contains(p.Stdout.String(), "Jvmti") {
				t.Errorf("%.1f MiB of garbage count as alive\n%s", churn/(1<<20), &p.Stdout)
			}
		})
	}
}

func TestAllEventsInOneFile(t *testing.T) {
	t.Parallel()
	process := checkSame(t, jvmtest.Java{Options: "events=wall+cpu+alloc+live+lock,interval=2ms", Args: []string{"-Xmn4m", "Behaviour", "exit", "0.5"}})
	p, stacks := process.Profile()
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type)
	}
	want := strings.Fields("samples cpu wall alloc_objects alloc_space inuse_objects inuse_space contentions delay")
	if !slices.Equal(types, want) || p.DefaultSampleType != schema.Wall || stacks.On("main").CPU() == 0 || stacks.On("Finalizer").Sum(schema.Wall) < 0.4e9 {
		t.Errorf("types %v, default %s", types, p.DefaultSampleType)
	}
	const refusal = "cannot sample alloc: JDK 8 cannot sample allocations"
	if said := process.Stderr.String(); strings.Contains(said, refusal) != (jvmtest.Use(t).Version == 8) || hasComment(p, "note: "+refusal) != (said != "") {
		t.Errorf("the agent said %q, and recorded %q", said, p.Comments)
	}
}

// By then the JVM has compiled its call of Unsafe.park, and the first recording has come and gone.
func TestEventsByAttaching(t *testing.T) {
	t.Parallel()
	p := jvmtest.Java{NoAgent: true, Args: []string{"Waits", "locks", "platform", "60"}}.Start(t)
	for _, name := range []string{"first.pb.gz", "second.pb.gz"} {
		file := filepath.Join(p.Dir, name)
		attach := exec.Command(filepath.Join(jvmtest.Root, "build", "bin", "jprof"), "attach", "--events", "wall+lock+live", "--interval", "2ms", "--duration", "1s", "-o", file, strconv.Itoa(p.Cmd.Process.Pid))
		if said, err := attach.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
		_, stacks := jvmtest.Read(t, file)
		for _, method := range []string{"Waits.enter", "Waits.lock"} {
			waits := stacks.With(method)
			// A wait may reach past either end of the recording, which only wall time shows.
			checkClose(t, method+": delay against wall time", waits.Sum(schema.Delay), labelled(waits, schema.StateLabel, schema.Locked).Sum(schema.Wall), 25)
		}
	}
	_ = p.Cmd.Process.Kill()
}

func TestLiveSaysHowMuchOfTheHeapItExplains(t *testing.T) {
	jvmtest.Use(t).Since(t, 11)
	t.Parallel()
	p := jvmtest.Java{NoAgent: true, Args: []string{"-Xmx400m", "Older"}}.Start(t)
	p.Await("ready")
	file := filepath.Join(p.Dir, "live.pb.gz")
	attach := exec.Command(filepath.Join(jvmtest.Root, "build", "bin", "jprof"), "attach", "--events", "live", "--alloc-interval", "64k", "--duration", "3s", "-o", file, strconv.Itoa(p.Cmd.Process.Pid))
	said, err := attach.CombinedOutput()
	_ = p.Cmd.Process.Kill()
	var percent, older float64
	_, note, _ := strings.Cut(string(said), "note: live explains about ")
	if _, missing := fmt.Sscanf(note, "%f%% of the heap: %f MiB", &percent, &older); err != nil || missing != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	checkClose(t, "MiB from before the attach", older, 96, 15)
	_, stacks := jvmtest.Read(t, file)
	seen := stacks.Sum(schema.InuseSpace) / (1 << 20)
	if want := 100 * seen / (seen + older); seen == 0 || math.Abs(percent-want) > 1 {
		t.Errorf("it explains %.1f%%, and says %v%%", want, percent)
	}
}

func TestAnotherAgentSamplesAllocations(t *testing.T) {
	jvmtest.Use(t).Since(t, 11)
	t.Parallel()
	library := os.Getenv("ASYNC_PROFILER")
	jvmtest.Need(t, library != "", "ASYNC_PROFILER, the path of libasyncProfiler.so")
	peer := []string{"-agentpath:" + library + "=start,event=alloc,collapsed,file=peer.txt"}
	p := shares(jvmtest.Java{Before: peer, Options: "events=cpu+alloc"}, "split", "0.3").Run(t)
	if !strings.Contains(p.Stderr.String(), "cannot sample alloc: another agent") || p.Stacks().On("main").CPU() == 0 {
		t.Errorf("the agent said %q", &p.Stderr)
	}
}

func TestTopOfAServiceNamesItsBottleneck(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := jvmtest.Java{Options: "events=wall", Args: []string{"Waits", "service", "platform", "1.5"}}.Run(t)
	top, err := exec.Command(filepath.Join(jvmtest.Use(t).Built, "jprof"), "top", filepath.Join(p.Dir, "profile.pb.gz")).CombinedOutput()
	_, table, _ := strings.Cut(string(top), "method\n")
	if rows := strings.Split(table, "\n"); err != nil || len(rows) < 2 || !strings.HasSuffix(rows[0], "[idle threads]") || !strings.HasSuffix(rows[1], "Waits.queryDatabase") {
		t.Errorf("%v\n%s", err, top)
	}
}
