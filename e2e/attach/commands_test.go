package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
	"jprof/internal/testutil/jvmtest"
)

func TestAttach(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"defaults": nil, "without counters": {"-XX:-UsePerfData"}, "without signals": {"-Xrs"},
		"allowed at last": {"-XX:+PerfDisableSharedMem", "-XX:+DisableAttachMechanism", "-XX:-DisableAttachMechanism"},
	} {
		run(t, name, func(t *testing.T) {
			s, sh := serve(t, plain(flags...)), newShell(t)
			sh.record(s.id)
			if _, err := os.Stat(s.inTmp(".attach_pid" + s.id)); err == nil || sh.status(s).State != control.Idle {
				t.Error("the trigger file or the recording is still there")
			}
			socket := s.agentSocket()
			s.checkUnharmed()
			if _, err := os.Stat(socket); err == nil || len(names(t, s.Dir)) != 0 || len(names(t, sh.dir)) != 1 {
				t.Errorf("left behind: socket %v, %q and %q", err == nil, names(t, s.Dir), names(t, sh.dir))
			}
		})
	}
}

func TestEnginesInTurn(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	for _, turn := range [][2]string{{"engine=safepoint", "engine: safepoint"}, {"timer=sampler", "engine: signal"}, {"engine=signal", "engine: signal"}} {
		option, comment := turn[0], turn[1]
		sh.ok("start", s.id, quick, "--"+option)
		eventually(t, "a dump shows the program", func() bool {
			sh.ok("dump", s.id, "-o", "dump.pb.gz")
			return shows(t, sh.path("dump.pb.gz"), "Service.first")
		})
		sh.ok("stop", s.id)
		if p, _ := jvmtest.Read(t, sh.path("profile.pb.gz")); !slices.Contains(p.Comments, comment) {
			t.Errorf("with %s, the comments are %q", option, p.Comments)
		} else if option == "timer=sampler" && strings.Contains(strings.Join(p.Comments, "\n"), "timer: perf") {
			t.Errorf("it has used perf: %q", p.Comments)
		}
	}
	s.checkUnharmed()
}

func TestByNameAndPs(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	name := strings.TrimSuffix(filepath.Base(sh.uniqueJar()), ".jar")
	first := launch(t, plain("-jar", sh.path(name+".jar"), "first", "\x1b[2J"))
	first.Await("ready")
	sh.record(strings.ToLower(name))
	second := launch(t, plain("-XX:-UsePerfData", "-XX:+DisableAttachMechanism", "-jar", sh.path(name+".jar"), "idle"))
	second.Await("ready")
	sh.start("attach", name+".jar").ends(2, "2 JVMs run", first.id, second.id)
	sh.start("attach", name+"x").ends(2, "no JVM of this user runs")
	listed := sh.ok("ps")
	for _, want := range []string{first.id + ` .* loaded \S*` + name + `\.jar first \\x1b\[2J\n`, second.id + ` .* - +\S*` + name + `\.jar idle\n.*DisableAttachMechanism`} {
		if !regexp.MustCompile(want).MatchString(listed) {
			t.Errorf("ps lacks %s:\n%s", want, listed)
		}
	}
}

func TestStartDumpStop(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	sh.start("status", s.id).ends(0, "the agent is not loaded")
	sh.start("stop", s.id).ends(2, "not recording")
	sh.start("start", s.id, "-o", "missing/a.pb.gz").ends(2, "no such file or directory", "give -o to jprof stop")
	sh.ok("start", s.id, quick)
	sh.start("start", s.id).ends(2, "recording already")
	sh.start("status", s.id).ends(0, "has been recording", "interval=1ms")
	spare := sh.status(s).File
	awaitFile(t, spare, "Service.first")
	if info, err := os.Stat(filepath.Dir(spare)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the spare file's folder is %v, %v", info, err)
	}
	sh.start("stop", s.id, "-o", "missing/a.pb.gz").ends(2, "cannot write") // and the recording goes on
	sh.ok("dump", s.id, "-o", "dump-%p.pb.gz")
	sh.start("stop", s.id).ends(0, "Work.spin")
	_, dumped := jvmtest.Read(t, sh.path("dump-"+s.id+".pb.gz"))
	if _, all := jvmtest.Read(t, sh.path("profile.pb.gz")); dumped.CPU() == 0 || all.CPU() < dumped.CPU() {
		t.Errorf("the dump has %v ns, and the whole %v", dumped.CPU(), all.CPU())
	}
	if _, err := os.Stat(filepath.Dir(spare)); err == nil {
		t.Error("the spare file is still there")
	}

	sh.ok("start", s.id, "--duration", "100ms", "-o", "timed.pb.gz")
	eventually(t, "the duration is over", func() bool { return sh.status(s).State == control.Finished })
	sh.start("stop", s.id, "-o", "copy.pb.gz").ends(0, "the JVM wrote "+sh.path("timed.pb.gz"))
	timed, _ := jvmtest.Read(t, sh.path("timed.pb.gz"))
	if copied, _ := jvmtest.Read(t, sh.path("copy.pb.gz")); timed.DurationNanos < 100e6 || copied.DurationNanos != timed.DurationNanos {
		t.Errorf("the durations are %d and %d ns", timed.DurationNanos, copied.DurationNanos)
	}
	sh.start("dump", s.id).ends(2, "not recording")
	s.checkUnharmed()
}

func TestAgentPathIsControlled(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, jvmtest.Java{Options: "interval=1ms", Args: []string{"-XX:+DisableAttachMechanism"}}), newShell(t)
	file := filepath.Join(s.Dir, "profile.pb.gz")
	awaitFile(t, file, "Service.first")
	sh.start("stop", s.id).ends(0, "the JVM wrote "+file, "Work.spin")
	stopped, _ := s.Profile()
	sh.record(s.id)
	s.checkUnharmed()
	again, _ := jvmtest.Read(t, sh.path("got.pb.gz"))
	if last, _ := s.Profile(); last.DurationNanos != stopped.DurationNanos || len(names(t, s.Dir)) != 1 || len(names(t, sh.dir)) != 1 || noteOnEarlierCode(again.Comments) != "" {
		t.Errorf("the files are %q and %q, with the comments %q", names(t, s.Dir), names(t, sh.dir), again.Comments)
	}
}

func noteOnEarlierCode(comments []string) string {
	return regexp.MustCompile(`note: .*compiled before.*`).FindString(strings.Join(comments, "\n"))
}

func TestJcmd(t *testing.T) {
	jdk := jvmtest.Use(t)
	jdk.Since(t, 9)
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	jcmd := func(options, want string) {
		said, _ := exec.Command(jdk.Tool("jcmd"), s.id, "JVMTI.agent_load", sh.library(), options).CombinedOutput()
		if !strings.Contains(string(said), "return code: "+want) {
			t.Fatalf("jcmd says %s\n%s", said, &s.Stderr)
		}
	}
	jcmd("interval=1ms", "22")
	eventually(t, "the agent explains quotes", func() bool { return strings.Contains(s.Stderr.String(), "unless it gets quotes") })
	jcmd(`"interval=1ms,file=mine.pb.gz"`, "0")
	awaitFile(t, filepath.Join(s.Dir, "mine.pb.gz"), "Service.first")
	sh.start("status", s.id).ends(0, "has been recording")
	jcmd("stop", "0")
	sh.start("status", s.id).ends(0, "is not recording")
	s.checkUnharmed()
}

func TestTwoAtOnce(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	a, b := sh.start("attach", s.id, quick, "-o", "a"), sh.start("attach", s.id, quick, "-o", "b")
	awaitFile(t, sh.path("a"), "Service.first")
	awaitFile(t, sh.path("b"), "Service.first")
	sh.start("attach", s.id, "--interval", "5ms").ends(2, "with other options (interval=1ms)")
	sh.start("stop", s.id).ends(2, "belongs to jprof attach")
	a.interrupt()
	s.do("second")
	c := sh.start("attach", s.id, "-o", "c").await("as part of a recording")
	awaitFile(t, sh.path("c"), "Service.second")
	b.interrupt()
	c.interrupt()
	for file, want := range map[string][2]bool{"a": {true, false}, "b": {true, true}, "c": {false, true}} {
		if got := [2]bool{shows(t, sh.path(file), "Service.first"), shows(t, sh.path(file), "Service.second")}; got != want {
			t.Errorf("%s shows the first and the second part: %v", file, got)
		}
	}
	s.checkUnharmed()
}

func TestStopLeavesClientsRecording(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, jvmtest.Java{Options: "interval=1ms"}), newShell(t)
	client := sh.start("attach", s.id).await("as part of a recording")
	sh.ok("stop", s.id)
	s.do("second")
	awaitFile(t, sh.path("profile.pb.gz"), "Service.second")
	client.interrupt()
	s.checkUnharmed()
	if s.Stacks().With("Service.second").CPU() != 0 {
		t.Error("the file has changed since the stop")
	}
}

func TestKilledCommandEndsItsRecording(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	c := sh.start("attach", s.id, quick)
	awaitFile(t, sh.path("profile.pb.gz"), "Service.first")
	c.kill()
	eventually(t, "the recording ends", func() bool { return sh.status(s).State == control.Idle })

	// The agent answers into a socket whose other end is closed.
	for range 10 {
		socket, _, err := control.Dial(s.agentSocket())
		check(t, err)
		check(t, control.NewConn(socket).Request(control.Request{Command: control.Join}))
		check(t, socket.Close())
	}
	eventually(t, "those recordings end", func() bool { return sh.status(s).State == control.Idle })
	s.checkUnharmed()
}

func TestJVMEndsFirst(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(*service){
		"the JVM has exited": (*service).checkUnharmed,
		"the JVM has died":   func(s *service) { _ = s.Cmd.Process.Kill() },
	} {
		run(t, want, func(t *testing.T) {
			s, sh := serve(t, plain()), newShell(t)
			c := sh.start("attach", s.id, quick)
			awaitFile(t, sh.path("profile.pb.gz"), "Service.first")
			frozen := sh.start("attach", s.id, "-o", "frozen").await("recording")
			check(t, frozen.Process.Signal(syscall.SIGSTOP))
			end(s)
			c.ends(0, want, "Work.spin")
			frozen.kill()
		})
	}
}

func TestDeletedSocketComesBack(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, jvmtest.Java{}), newShell(t)
	check(t, os.Remove(s.agentSocket()))
	sh.start("status", s.id).ends(0, "has been recording")
	s.checkUnharmed()
}

// The dynamic linker has two locks, and an agent that takes them in the wrong order hangs the JVM.
func TestAttachWhileLibrariesLoad(t *testing.T) {
	t.Parallel()
	s, sh := launch(t, plain("Natives", filepath.Join(jvmtest.Use(t).Built, "libnatives.so"), "loading", "0")), newShell(t)
	s.Await("ready")
	sh.record(s.id)
	for range 5 {
		check(t, os.Remove(s.agentSocket())) // so that the JVM enters the library again
		sh.ok("status", s.id)
	}
	s.checkUnharmed()
}

func TestWaitsForStartingJVM(t *testing.T) {
	t.Parallel()
	for _, counters := range []string{"-XX:+UsePerfData", "-XX:-UsePerfData"} {
		run(t, counters, func(t *testing.T) {
			// This JVM waits, without a handler for SIGQUIT, until a file is removed.
			s, sh := launch(t, plain(counters, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "Service", "first")), newShell(t)
			c := sh.start("attach", s.id, quick).await("waiting for")
			eventually(t, "the JVM pauses", func() bool { return os.Remove(filepath.Join(s.Dir, "vm.paused."+s.id)) == nil })
			awaitFile(t, sh.path("profile.pb.gz"), "Service.first")
			c.interrupt()
			s.checkUnharmed()
		})
	}
}

func TestLiveTop(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	defer func() { _ = keyboard.Close() }()
	check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(int(keyboard.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 30, Col: 100}))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)

	c := sh.prepare("top", s.id, quick)
	c.Stdin, c.Stdout, c.SysProcAttr = terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(t, c.Start())
	check(t, terminal.Close())
	go func() { _, _ = keyboard.WriteTo(&c.said) }()
	c.await("Work.spin")
	_, err = keyboard.WriteString("q")
	check(t, err)
	c.ends(0)
	c.await("\x1b[?1049l") // it leaves the terminal's other screen
	eventually(t, "the recording ends", func() bool { return sh.status(s).State == control.Idle })
	sh.start("top", s.id, "--duration=200ms", "--json").ends(0, `"by":"method"`)
	s.checkUnharmed()
	if len(names(t, sh.dir)) != 0 {
		t.Errorf("top has left %q", names(t, sh.dir))
	}
}
