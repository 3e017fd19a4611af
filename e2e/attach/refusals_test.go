package attach

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
	"jprof/internal/testutil/jvmtest"
)

// refuses checks that the agent stays out, and that the JVM lives.
func (sh *shell) refuses(s *service, texts ...string) {
	sh.t.Helper()
	sh.start("attach", s.id).ends(2, append(texts, "cannot attach to "+s.id)...)
	mappings, err := os.ReadFile("/proc/" + s.id + "/maps")
	check(sh.t, err)
	if bytes.Contains(mappings, []byte("libjprof")) || len(names(sh.t, sh.dir)) != 0 {
		sh.t.Errorf("the agent is loaded, or files are left: %q", names(sh.t, sh.dir))
	}
	_ = s.Cmd.Process.Signal(syscall.SIGCONT)
	// A JVM that was killed may have left a socket under the same id, but none that listens.
	if socket, _, err := control.Dial(s.inTmp(".java_pid" + s.id)); err == nil {
		_ = socket.Close()
		sh.t.Error("the JVM has had a signal")
	}
	s.checkUnharmed()
}

func TestRefusesByFlags(t *testing.T) {
	t.Parallel()
	const disabled, unshared = "-XX:+DisableAttachMechanism", "-XX:+PerfDisableSharedMem"
	for name, c := range map[string]struct {
		java  jvmtest.Java
		since int
		want  string
	}{
		"attach disabled":          {plain(disabled), 8, disabled + "; restart it with -agentpath"},
		"and no counters":          {plain(unshared, disabled), 8, disabled},
		"in the environment":       {jvmtest.Java{Env: []string{"JAVA_TOOL_OPTIONS=" + disabled}, Args: []string{unshared}}, 8, disabled},
		"in a file":                {jvmtest.Java{Shell: "echo " + disabled + " >flags", Args: []string{unshared, "@flags"}}, 9, disabled},
		"dynamic agents disabled":  {plain("-XX:-EnableDynamicAgentLoading"), 11, "restart it with -XX:+EnableDynamicAgentLoading"},
		"after very many of those": {plain("-Da="+strings.Repeat("a", 2000), "-XX:-EnableDynamicAgentLoading"), 11, "EnableDynamicAgentLoading"},
	} {
		run(t, name, func(t *testing.T) {
			jvmtest.Use(t).Since(t, c.since)
			c.java.NoAgent = true
			newShell(t).refuses(serve(t, c.java), c.want)
		})
	}
}

func TestRefusesWhatIsNoJVM(t *testing.T) {
	t.Parallel()
	sh, sleeper := newShell(t), exec.Command("sleep", "170")
	check(t, sleeper.Start())
	id := strconv.Itoa(sleeper.Process.Pid)
	sh.start("attach", id).ends(2, "it is sleep, not a JVM")
	check(t, sleeper.Process.Kill())
	_ = sleeper.Wait()
	if sleeper.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("it ended with %v", sleeper.ProcessState)
	}
	sh.start("attach", "99999999").ends(2, "no such process")
	sh.start("attach").ends(2, "takes one JVM")
	sh.start("attach", "99999999", "--interval", "10").ends(2, "use a number with a unit")
}

func TestRefusesWithoutSignalsOrSocket(t *testing.T) {
	t.Parallel()
	for _, counters := range []string{"-XX:+UsePerfData", "-XX:-UsePerfData"} {
		run(t, counters, func(t *testing.T) {
			s := serve(t, plain(counters, "-Xrs"))
			eventually(t, "its socket is there", func() bool { return os.Remove(s.inTmp(".java_pid"+s.id)) == nil })
			newShell(t).refuses(s, "-Xrs", "has been deleted")
		})
	}
}

func TestRefusesStoppedJVM(t *testing.T) {
	t.Parallel()
	s := serve(t, plain())
	check(t, s.Cmd.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(s.pid, &status, syscall.WUNTRACED, nil)
	check(t, err)
	newShell(t).refuses(s, "it is stopped", "kill -CONT "+s.id)
}

func TestRefusesUnwritableOutput(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	sh.start("attach", s.id, "-o", "missing/a").ends(2, "cannot write missing/a")
	sh.start("status", s.id).ends(0, "the agent is not loaded")
}

// A library under the name of musl's loader stands in for it.
func TestRefusesMusl(t *testing.T) {
	t.Parallel()
	loader := filepath.Join(folder(t), "ld-musl-x86_64.so.1")
	check(t, os.Link(filepath.Join(jvmtest.Use(t).Built, "libnatives.so"), loader))
	newShell(t).refuses(serve(t, jvmtest.Java{NoAgent: true, Env: []string{"LD_PRELOAD=" + loader}}), "musl", "built on glibc")
}

// An agent that needs a glibc of the future stands in for a JVM on one of the past.
func TestRefusesOldGlibc(t *testing.T) {
	t.Parallel()
	sh := newShell(t).reinstall(func(library []byte) []byte { return bytes.ReplaceAll(library, []byte("GLIBC_2."), []byte("GLIBC_9.")) })
	sh.refuses(serve(t, plain()), "its glibc is too old: the agent needs 9.")
}

func TestRefusesAnotherVersion(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	other := newShell(t).reinstall(func(library []byte) []byte {
		f, err := elf.NewFile(bytes.NewReader(library))
		check(t, err)
		library[f.Section(".note.go.buildid").Offset+20] ^= 1
		return library
	})
	sh.ok("start", s.id)
	other.start("attach", s.id).ends(2, "another version of the agent is loaded", "restart the JVM")
	other.ok("stop", s.id) // an upgraded jprof can still stop the recording
	if jdk := jvmtest.Use(t); jdk.Version > 8 {
		said, _ := exec.Command(jdk.Tool("jcmd"), s.id, "JVMTI.agent_load", other.library()).CombinedOutput()
		if !strings.Contains(string(said), "return code: 17") {
			t.Errorf("jcmd says %s", said)
		}
	}
	sh.record(s.id)
	s.checkUnharmed()
}

func TestRefusesJVMWithoutDescriptors(t *testing.T) {
	t.Parallel()
	s := serve(t, plain())
	limit := uint64(len(names(t, "/proc/"+s.id+"/fd")))
	check(t, unix.Prlimit(s.pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limit, Max: limit}, nil))
	newShell(t).refuses(s, "file descriptors", "prlimit")
}
