package api

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/testutil/counttest"
	"jprof/internal/testutil/jvmtest"
)

// needSampling skips a test where the machine cannot sample the events. What the agent says plays no part.
func needSampling(t *testing.T, events ...string) {
	t.Helper()
	counttest.NeedPerf(t, events...)
	if status, _ := os.ReadFile("/proc/self/status"); strings.Contains(string(status), "Seccomp:\t2") {
		t.Skip("the agent leaves perf alone under a seccomp filter")
	}
	if slices.Contains(events, "context-switches") && !samplesInKernel(t) {
		t.Skip("sampling in the kernel needs Linux 6.12.24, 6.13.12 or 6.14.3")
	}
}

func samplesInKernel(t *testing.T) bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var major, minor, patch int
	if n, err := fmt.Sscanf(string(release), "%d.%d.%d", &major, &minor, &patch); n < 2 {
		t.Fatal(err)
	}
	fixedIn := map[int]int{12: 24, 13: 12, 14: 3}
	return major > 6 || major == 6 && minor >= 12 && patch >= fixedIn[minor]
}

// sampled runs a JVM whose agent must sample all of the events.
func sampled(t *testing.T, java jvmtest.Java, events ...string) *jvmtest.Process {
	t.Helper()
	needSampling(t, events...)
	p := java.Run(t)
	for _, event := range events {
		if strings.Contains(p.Stderr.String(), "cannot sample "+event+":") {
			t.Fatal(&p.Stderr)
		}
	}
	return p
}

func hasType(p *profile.Profile, name string) bool {
	return slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == name })
}

func TestPageFaultsAndSwitchesBesideCPU(t *testing.T) {
	t.Parallel()
	p := sampled(t, jvmtest.Java{Options: "events=page-faults+cpu+context-switches", Args: []string{"Faults", "long"}}, "page-faults", "context-switches")
	stacks := p.Stacks()
	checkClose(t, "touch", stacks.With("Faults.touch").Sum("page_faults"), 50_000, 5000)
	checkClose(t, "one system call", stacks.With("Faults.inKernel").Sum("page_faults"), 25_000, 5000)
	checkClose(t, "switches", stacks.With("Faults.switches").Sum("context_switches"), p.Truth("switches"), 1000)
	if stacks.With("Faults.main").CPU() == 0 {
		t.Errorf("there is no CPU time: %v", stacks.With("Faults.main"))
	}
}

func TestShortThreadsOfAnOrdinaryUser(t *testing.T) {
	use(t).Since(t, 25)
	counttest.NeedPerfAsUser(t, "page-faults")
	java := jvmtest.Java{Privilege: jvmtest.Ordinary, Options: "events=page-faults+context-switches", Args: []string{"Faults", "threads"}}
	p := sampled(t, java, "page-faults")
	file, stacks := p.Profile()
	// No thread takes a whole period. Were each sample drawn alone, the sum would be off by 14% by chance.
	checkClose(t, "500 threads", stacks.With("Faults.touch").Sum("page_faults"), 50_000, 20_000)
	reason := "forbidden"
	if !samplesInKernel(t) {
		reason = "it happens in the kernel"
	}
	if refused := strings.Contains(p.Stderr.String(), "cannot sample context-switches: "+reason); refused == hasType(file, "context_switches") {
		t.Errorf("the agent said %q, and wrote %v", &p.Stderr, file.SampleType)
	}
}

func TestTheJVMsOwnTrapsStillWork(t *testing.T) {
	t.Parallel()
	p := sampled(t, jvmtest.Java{Options: "events=page-faults+minor-faults+cpu,interval=1ms", Args: []string{"-Xss300k", "Faults", "traps"}}, "page-faults")
	checkClose(t, "stack overflows", p.Truth("overflows"), 50, 0)
}

func TestATracepoint(t *testing.T) {
	jdk := use(t)
	jdk.Since(t, 25)
	needSampling(t, "context-switches")
	const mount = "mount -t tracefs nodev /sys/kernel/tracing; test -d /sys/kernel/tracing/events/syscalls"
	if said, err := exec.Command("unshare", "-m", "sh", "-c", mount).CombinedOutput(); err != nil {
		t.Skipf("needs root, and a kernel with tracepoints of system calls: %v %s", err, said)
	}
	// Each sample is itself a raw system call.
	agent := "-agentpath:" + filepath.Join(jdk.Built, "libjprof.so") + "=events=syscalls:sys_enter_futex+raw_syscalls:sys_enter"
	c := exec.Command("unshare", "-m", "sh", "-c", mount+` && exec "$@"`, "sh", jdk.Tool("java"), agent, "-cp", jdk.Built, "Faults", "parks")
	c.Dir = t.TempDir()
	if said := output(t, c); strings.Contains(said, "cannot sample") {
		t.Fatal(said)
	}
	_, stacks := jvmtest.Read(t, filepath.Join(c.Dir, "profile.pb.gz"))
	parks := stacks.With("Faults.switches")
	futexes := parks.Sum("syscalls_sys_enter_futex")
	if t.Logf("%v calls of futex, and %v of any", futexes, parks.Sum("raw_syscalls_sys_enter")); futexes < 1500 || futexes > 6000 {
		t.Error("2,000 parks make one or two calls each")
	}
}

func TestHardwareCounters(t *testing.T) {
	use(t).Since(t, 25)
	p := sampled(t, jvmtest.Java{Options: "events=cpu+instructions", Args: withAPI(t, "Endpoints", "scopes")}, "instructions")
	if counted := p.Stacks().With("Work.spin").Sum("instructions"); counted < 1e7 {
		t.Errorf("500 ms of work have %v instructions", counted)
	}
}

func TestAMissingEventIsNotedInTheProfile(t *testing.T) {
	use(t).Since(t, 25)
	needSampling(t)
	if drivers, _ := filepath.Glob("/sys/bus/event_source/devices/*/events/inst*"); len(drivers) > 0 {
		t.Skip("needs a machine without hardware counters")
	}
	p := jvmtest.Java{Options: "events=cpu+instructions", Args: withAPI(t, "Endpoints", "scopes")}.Run(t)
	file, _ := p.Profile()
	const reason = "cannot sample instructions: missing"
	noted := slices.ContainsFunc(file.Comments, func(c string) bool { return strings.Contains(c, reason) })
	if !strings.Contains(p.Stderr.String(), reason) || !noted || hasType(file, "instructions") {
		t.Errorf("the agent said %q, and wrote %v with %q", &p.Stderr, file.SampleType, file.Comments)
	}
}

func TestAForbiddenEventLeavesTheJVMRunning(t *testing.T) {
	use(t).Since(t, 25)
	const reason = "cannot sample page-faults: "
	p := jvmtest.Java{Privilege: jvmtest.Contained, Options: "events=page-faults", Args: withAPI(t, "Endpoints", "loaders")}.Start(t)
	p.Await("ready")
	said := output(t, jprof("start", "--events", "cpu+page-faults", "-o", filepath.Join(p.Dir, "later"), strconv.Itoa(p.Cmd.Process.Pid)))
	_ = p.Cmd.Process.Kill()
	p.Wait()
	if _, err := os.Stat(filepath.Join(p.Dir, "profile.pb.gz")); strings.Count(p.Stderr.String(), reason) != 2 || !strings.Contains(said, reason) || err == nil {
		t.Errorf("the agent said %q, and jprof start %q", &p.Stderr, said)
	}
}
