package attach

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func TestFileSurvives(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*service){
		"kill -9":       func(s *service) { _ = s.Cmd.Process.Kill() },
		"out of memory": func(s *service) { s.do("exhaust") },
		"crash":         func(s *service) { _ = s.Cmd.Process.Signal(syscall.SIGSEGV) },
	} {
		run(t, name, func(t *testing.T) {
			s := serve(t, jvmtest.Java{Options: "interval=1ms", Shell: "ulimit -c 0", Args: []string{"-Xmx32m", "-XX:+ExitOnOutOfMemoryError"}})
			file := filepath.Join(s.Dir, "profile.pb.gz")
			awaitFile(t, file, "Service.first")
			s.do("second")
			awaitFile(t, file, "Service.second")
			end(s)
			if code := s.Wait(); code == 0 || !shows(t, file, "Service.first") || !shows(t, file, "Service.second") {
				t.Errorf("status %d\n%s%s", code, &s.Stdout, &s.Stderr)
			}
			// The JVM takes SIGTRAP over as it begins its report, and a sample then looks like another crash.
			if report, _ := os.ReadFile(filepath.Join(s.Dir, "hs_err_pid"+s.id+".log")); (name == "crash") != (len(report) > 0) || bytes.Contains(report, []byte("SIGTRAP (0x5) at")) {
				t.Errorf("the crash report is missing, or sampling has disturbed it:\n%.1500s", report)
			}
			if profiles, _ := filepath.Glob(filepath.Join(s.Dir, "*.pb.gz")); len(profiles) != 1 {
				t.Errorf("the profiles are %q", profiles)
			}
			socket := s.agentSocket()
			serve(t, jvmtest.Java{})
			eventually(t, "the next agent removes the socket", func() bool { return unix.Access(socket, unix.F_OK) != nil })
		})
	}
}

// A checkpoint is made by appending, and anew when the tree folds or the file has doubled.
func TestCheckpointsHoldEverySample(t *testing.T) {
	t.Parallel()
	s, sh := launch(t, jvmtest.Java{Options: "interval=100us,memory=1", Args: []string{"Branching", "100"}}), newShell(t)
	connect := func() *attach.Agent {
		agent, err := attach.Connect(context.Background(), s.pid, sh.library(), func() {})
		check(t, err)
		t.Cleanup(func() { _ = agent.Close() })
		return agent
	}
	ask := func(agent *attach.Agent, command control.Command) jvmtest.Stacks {
		reply, err := agent.Ask(context.Background(), command, "")
		check(t, err)
		p, err := attach.ProfileOf(reply)
		check(t, err)
		return jvmtest.StacksOf(p)
	}
	other, folded := connect(), 0
	eventually(t, "the tree has folded", func() bool {
		client := connect()
		before, checkpoint, after := ask(other, control.Dump), ask(client, control.Join), ask(other, control.Dump)
		check(t, client.Close())
		if before.CPU() > checkpoint.CPU() || checkpoint.CPU() > after.CPU() {
			t.Fatalf("a checkpoint has %v ns, between snapshots of %v and %v", checkpoint.CPU(), before.CPU(), after.CPU())
		}
		if checkpoint.With(schema.Folded).CPU() > 0 {
			folded++
		}
		return folded == 3
	})
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	needRoot(t)
	disk := folder(t)
	s := serve(t, jvmtest.Java{
		Options: "interval=1ms,file=" + disk + "/p",
		Shell:   `exec unshare --mount sh -ec 'mount -t tmpfs -o size=1m disk ` + disk + `; exec "$@"' sh "$@"`,
	})
	disk, sh := filepath.Join("/proc", s.id, "root", disk), newShell(t)
	awaitFile(t, disk+"/p", "Service.first")
	filler, err := os.Create(disk + "/filler")
	check(t, err)
	defer func() { _ = filler.Close() }()
	// The agent's temporary file may hold room while the filler grows, so that one more write succeeds.
	eventually(t, "writes fail, and the disk is full", func() bool {
		written, _ := filler.Write(make([]byte, 2<<20))
		return written == 0 && strings.Contains(s.Stderr.String(), "no space left") && strings.Contains(sh.ok("status", s.id), "no space left")
	})
	if !shows(t, disk+"/p", "Service.first") {
		t.Error("the last good file is gone")
	}
	sh.start("stop", s.id).ends(0, "wrote "+sh.path("profile.pb.gz"))
	if !shows(t, disk+"/p", "Service.first") || !slices.Equal(names(t, disk), []string{"filler", "p"}) {
		t.Errorf("the disk holds %q", names(t, disk))
	}
	s.checkUnharmed()
}

func TestFileIsWrittenWithoutDescriptors(t *testing.T) {
	t.Parallel()
	p := jvmtest.Java{Options: "interval=1ms", Shell: "ulimit -n 128", Args: []string{"Behaviour", "greedy", "0"}}.Run(t)
	if p.Stacks().With("Work.spin").CPU() == 0 || p.Stderr.String() != "" {
		t.Errorf("the agent said %q", &p.Stderr)
	}
}

func TestSideBySide(t *testing.T) {
	t.Parallel()
	shared := folder(t)
	check(t, os.WriteFile(filepath.Join(shared, "profile.pb.gz"), []byte("earlier"), 0o666))
	java := jvmtest.Java{Options: "interval=1ms", Shell: "cd " + shared}
	a, b, sh := serve(t, java), serve(t, java), newShell(t)
	eventually(t, "one has moved the other's file aside", func() bool { return len(names(t, shared)) >= 3 })
	sh.ok("stop", a.id)
	sh.ok("stop", b.id)
	starts := map[int64]bool{}
	for _, name := range names(t, shared) {
		if data, _ := os.ReadFile(filepath.Join(shared, name)); string(data) != "earlier" {
			p, _ := jvmtest.Read(t, filepath.Join(shared, name))
			starts[p.TimeNanos] = true
		}
	}
	if len(starts) != 2 || len(names(t, shared)) != 3 {
		t.Errorf("%d recordings are in %q", len(starts), names(t, shared))
	}
}
