package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

// smallJVM runs Limits with few threads, in about 250 MB of address space besides its heap.
func smallJVM(shell string, args ...string) jvmtest.Java {
	flags := []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:CICompilerCount=1", "-XX:ReservedCodeCacheSize=16m", "-XX:CompressedClassSpaceSize=16m", "-Xmx32m"}
	return jvmtest.Java{Options: "interval=1ms", Shell: shell, Env: []string{"MALLOC_ARENA_MAX=1"}, Args: append(flags, args...)}
}

func checkWorkIsProfiled(t *testing.T, p *jvmtest.Process) {
	t.Helper()
	if p.Stderr.String() != "" {
		t.Errorf("the agent said %.2000s", &p.Stderr)
	}
	checkClose(t, "work", p.Stacks().With("Limits.work", "Limits.spin").CPU(), p.Truth("work"), 25)
}

func checkStandsAside(t *testing.T, p *jvmtest.Process, reason string) {
	t.Helper()
	if said := p.Stderr.String(); p.Truth("work") == 0 || !strings.Contains(said, reason) || strings.Count(said, "\n") != 1 {
		t.Errorf("the agent said %.2000s", said)
	}
}

func compileC(t *testing.T, name string, flags ...string) string {
	t.Helper()
	built := filepath.Join(t.TempDir(), name)
	args := []string{"-D_GNU_SOURCE", "-I" + jvmtest.Root + "/build/include", "-o", built, jvmtest.Root + "/testdata/limits/" + name + ".c"}
	jvmtest.Use(t)
	if said, err := exec.Command("cc", append(args, flags...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return built
}

func TestLimitOnAddressSpace(t *testing.T) {
	run(t, "room for both", func(t *testing.T) {
		checkWorkIsProfiled(t, smallJVM("ulimit -v 1300000", "Limits").Run(t))
	})
	run(t, "the heap needs the room", func(t *testing.T) {
		jvmtest.Once(t)
		// Whether enough is left for the agent then depends on the JDK.
		if p := smallJVM("ulimit -v 2200000", "-Xmx1600m", "Limits").Run(t); p.Stderr.String() == "" {
			checkWorkIsProfiled(t, p)
		} else {
			checkStandsAside(t, p, "too little address space")
		}
	})
	run(t, "data", func(t *testing.T) {
		jvmtest.Once(t)
		checkStandsAside(t, smallJVM("ulimit -d 300000", "Limits").Run(t), "too little address space")
	})
	run(t, "a mistake in the options", func(t *testing.T) {
		java := smallJVM("ulimit -v 1300000", "Limits")
		java.Options = "intervall=1ms"
		if p := java.Start(t); p.Wait() != 1 || p.Stdout.String() != "" || !strings.Contains(p.Stderr.String(), "intervall") {
			t.Errorf("%s%s", &p.Stdout, &p.Stderr)
		}
	})
}

// The first mappings come before Go's runtime is ready to report a fatal error in its usual way.
func TestGoWithoutMemoryEndsNoProcess(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	library := compileC(t, "nomemory", "-shared", "-fPIC")
	for _, mappings := range []int{0, 12, 24} {
		java := smallJVM("", "Limits")
		java.Env = append(java.Env, "LD_PRELOAD="+library, fmt.Sprint("MAPPINGS=", mappings))
		if p := java.Run(t); p.Truth("work") == 0 || !strings.Contains(p.Stderr.String(), "the JVM runs") {
			t.Errorf("after %d mappings, the agent said %.2000s", mappings, &p.Stderr)
		}
	}
}

var usersTaken atomic.Int32

// withThreads is a shell command that makes the JVM a user of its own, who may have so many threads.
func withThreads(t *testing.T, count int) string {
	jvmtest.Need(t, exec.Command("prlimit", "--nproc=9", "setpriv", "--reuid=1", "true").Run() == nil, "root, prlimit and setpriv")
	user := 1<<30 + os.Getpid()<<4 + int(usersTaken.Add(1)%16)
	return fmt.Sprintf(`exec prlimit --nproc=%d setpriv --reuid=%d "$@"`, count, user)
}

func TestLimitOnThreads(t *testing.T) {
	jvmtest.Once(t)
	run(t, "the JVM needs them", func(t *testing.T) {
		plain := smallJVM("", "Limits")
		plain.NoAgent = true
		own := int(plain.Run(t).Truth("threads"))
		checkStandsAside(t, smallJVM(withThreads(t, own+2), "-XX:-UsePerfData", "Limits").Run(t), "too few threads")
	})
	run(t, "the program takes all that are left, and all descriptors", func(t *testing.T) {
		p := smallJVM("ulimit -n 64; "+withThreads(t, 60), "-XX:-UsePerfData", "Limits", "greedy").Run(t)
		if p.Stderr.String() != "" {
			t.Errorf("the agent said %.2000s", &p.Stderr)
		}
		checkClose(t, "starved", p.Stacks().With("Limits.starved").CPU(), p.Truth("starved"), 15)
	})
}

func TestLimitOnDescriptors(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	checkStandsAside(t, smallJVM("ulimit -n 8", "Limits").Run(t), "too few file descriptors")
	checkWorkIsProfiled(t, smallJVM("ulimit -n 24", "Limits").Run(t))
}

func TestDefaultFileCannotBeWritten(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	checkStandsAside(t, smallJVM("cd /proc", "Limits").Run(t), "cannot write profile.pb.gz")
}

func TestRootFollowsNoLinkOfAnotherUser(t *testing.T) {
	jvmtest.Once(t)
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	t.Parallel()
	p := smallJVM("echo secret >private; ln -s private profile.pb.gz; chown -h 1000 profile.pb.gz", "Limits").Run(t)
	checkStandsAside(t, p, "a link that user 1000 has made")
	if got, _ := os.ReadFile(filepath.Join(p.Dir, "private")); string(got) != "secret\n" {
		t.Errorf("root's file holds %.20q", got)
	}
}

func TestLoadedTwice(t *testing.T) {
	jvmtest.Once(t)
	library := filepath.Join(jvmtest.Use(t).Built, "libjprof")
	run(t, "the same flag", func(t *testing.T) {
		checkWorkIsProfiled(t, smallJVM("", "-agentpath:"+library+".so=interval=1ms", "Limits").Run(t))
	})
	for flag, said := range map[string]string{".so=file=second": `ignores "file=second"`, "-hooks.so=file=second": "another copy"} {
		run(t, said, func(t *testing.T) {
			p := smallJVM("", "-agentpath:"+library+flag, "Limits").Run(t)
			if p.Stacks().With("Limits.work").CPU() == 0 || !strings.Contains(p.Stderr.String(), said) {
				t.Errorf("the agent said %s", &p.Stderr)
			}
		})
	}
}

func TestHostReturnsFromMain(t *testing.T) {
	t.Parallel()
	jdk, profile := jvmtest.Use(t), filepath.Join(t.TempDir(), "p")
	libjvm, _ := filepath.Glob(jdk.Home + "/jre/lib/*/server/libjvm.so")
	libjvm = append(libjvm, jdk.Home+"/lib/server/libjvm.so")
	host := exec.Command(compileC(t, "host", "-ldl"), libjvm[0], "-Djava.class.path="+jdk.Built, "-agentpath:"+jdk.Built+"/libjprof.so=interval=1ms,file="+profile)
	said, err := host.CombinedOutput()
	var truth float64
	if _, unread := fmt.Sscanf(string(said), "truth work %g\n", &truth); unread != nil || host.ProcessState.ExitCode() != 7 {
		t.Fatalf("%v\n%s", errors.Join(err, unread), said)
	}
	_, stacks := jvmtest.Read(t, profile)
	checkClose(t, "work", stacks.With("Limits.work", "Limits.spin").CPU(), truth, 25)
}
