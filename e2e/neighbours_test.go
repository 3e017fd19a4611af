package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

// Both runtimes want SIGURG, to stop their goroutines.
func TestBesideAnotherGoLibrary(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	library := filepath.Join(t.TempDir(), "libneighbour.so")
	if said, err := exec.Command("go", "build", "-trimpath", "-buildmode=c-shared", "-o", library, jvmtest.Root+"/testdata/native/neighbour").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	neighbour := []string{"-agentpath:" + library}
	for name, java := range map[string]jvmtest.Java{"loaded first": {Before: neighbour}, "loaded last": {Args: neighbour}} {
		t.Run(name, func(t *testing.T) {
			java.Hook, java.Options, java.Args = "busy", "interval=1ms", append(java.Args, "Behaviour", "wait", "60")
			p := java.Start(t)
			p.Await("ready")
			p.Await("the neighbour has collected")
			_ = p.Cmd.Process.Signal(syscall.SIGTERM)
			if code := p.Wait(); code != 128+int(syscall.SIGTERM) || p.Stderr.String() != "" {
				t.Errorf("status %d\n%s%.2000s", code, &p.Stdout, &p.Stderr)
			}
			checkProfiled(t, p)
		})
	}
}

// The JVM does report that its handlers for faults have a dispatcher in front of them.
func TestCheckedJNIFindsNoMisuse(t *testing.T) {
	warnings := func(p *jvmtest.Process) []string {
		all := regexp.MustCompile(`(?im)^(warning|fatal|jprof: the profiler has failed).*`).FindAllString(p.Stdout.String()+p.Stderr.String(), -1)
		slices.Sort(all) // a timer brings those about signals
		return slices.DeleteFunc(all, regexp.MustCompile(`^Warning: SIG(SEGV|BUS|FPE|ILL) handler`).MatchString)
	}
	for _, options := range []string{"events=cpu+wall+alloc+live+lock", "engine=safepoint,stacks=jvmti"} {
		run(t, options, func(t *testing.T) {
			java := jvmtest.Java{Options: "interval=1ms," + options, Args: []string{"-Xcheck:jni", "Waits", "locks", "platform", "0.3"}}
			p := java.Run(t)
			java.NoAgent = true // JDK 8's own libraries draw warnings
			if got, want := warnings(p), warnings(java.Run(t)); !slices.Equal(got, want) || len(p.Stacks()) == 0 {
				t.Errorf("the warnings are %q, and without the agent %q", got, want)
			}
		})
	}
}

func TestSignalChainingLibrary(t *testing.T) {
	t.Parallel()
	home := jvmtest.Use(t).Home
	library := filepath.Join(home, "lib", "libjsig.so")
	if _, err := os.Stat(library); err != nil {
		library = filepath.Join(home, "jre", "lib", "amd64", "libjsig.so")
	}
	checkSame(t, jvmtest.Java{Hook: "nil", Options: fast, Env: []string{"LD_PRELOAD=" + library}, Args: []string{"Behaviour", "exit", "0.3"}})
}

func TestBesideAsyncProfiler(t *testing.T) {
	library := os.Getenv("ASYNC_PROFILER")
	jvmtest.Need(t, library != "", "ASYNC_PROFILER, the path of libasyncProfiler.so")
	peer := []string{"-agentpath:" + library + "=start,event=cpu,interval=1ms,collapsed,file=peer.txt,loglevel=error"}
	for name, java := range map[string]jvmtest.Java{"loaded first": {Before: peer}, "loaded last": {Args: peer}} {
		run(t, name, func(t *testing.T) {
			java.Hook, java.Options, java.Args = "busy", "interval=1ms", append(java.Args, "Behaviour", "exit", "1")
			p := checkSame(t, java)
			checkProfiled(t, p)
			if theirs, _ := os.ReadFile(filepath.Join(p.Dir, "peer.txt")); !strings.Contains(string(theirs), "Behaviour.faults") {
				t.Errorf("the peer wrote %.300q", theirs)
			}
		})
	}
}

func TestBesideFlightRecorder(t *testing.T) {
	jvmtest.Use(t).Since(t, 17) // earlier ones print their process id
	t.Parallel()
	p := checkSame(t, jvmtest.Java{Options: "interval=1ms", Args: []string{
		"-Xlog:disable", "-Xlog:jfr+startup=off", "-XX:StartFlightRecording=settings=profile,filename=flight.jfr", "Behaviour", "exit", "0.5",
	}})
	if info, err := os.Stat(filepath.Join(p.Dir, "flight.jfr")); err != nil || info.Size() == 0 {
		t.Errorf("the flight recording is missing: %v", err)
	}
	checkProfiled(t, p)
}
