package attach

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
	"jprof/internal/testutil/jvmtest"
)

const asNobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"

// contain runs the JVM as process 1 of new namespaces, with a /tmp that holds only the JDK and the
// test programs. then is the command that starts it there.
func contain(t *testing.T, mountOptions, then string) *service {
	t.Helper()
	needRoot(t)
	jdk, stage := jvmtest.Use(t), folder(t)
	script := fmt.Sprintf("mount -t tmpfs -o mode=1777%s tmp %s", mountOptions, stage)
	for _, path := range []string{jdk.Home, jdk.Built} {
		if rest, ok := strings.CutPrefix(path, "/tmp/"); ok {
			top, _, _ := strings.Cut(rest, "/")
			script += fmt.Sprintf("; mkdir -p %[1]s/%[2]s; mount --rbind /tmp/%[2]s %[1]s/%[2]s", stage, top)
		}
	}
	script += fmt.Sprintf(`; mount --rbind %s /tmp; exec %s "$@"`, stage, then)
	s := serve(t, jvmtest.Java{NoAgent: true, Shell: `exec unshare --mount --pid --net --fork --kill-child --mount-proc sh -ec '` + script + `' sh "$@"`})
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", s.pid))
	check(t, err)
	s.id = strings.TrimSpace(string(children))
	s.pid, err = strconv.Atoi(s.id)
	check(t, err)
	jvm, err := os.FindProcess(s.pid)
	check(t, err)
	t.Cleanup(func() { _ = jvm.Kill() })
	return s
}

func TestContainers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mountOptions, then string
		user               uint32
	}{
		"of root":                   {},
		"of another user":           {then: asNobody},
		"with noexec":               {mountOptions: ",noexec", then: asNobody},
		"with a user namespace":     {then: asNobody + " unshare --map-root-user"},
		"entered by their own user": {then: asNobody, user: nobody},
	} {
		run(t, name, func(t *testing.T) {
			s := contain(t, c.mountOptions, c.then)
			sh := newShell(t).reinstall(slices.Clone) // out of the JVM's sight
			sh.user = c.user
			sh.record(s.id)
			if info, err := os.Stat(sh.path("got.pb.gz")); err != nil || info.Sys().(*syscall.Stat_t).Uid != c.user {
				t.Errorf("the file is not the caller's: %v", err)
			}
			mappings, err := os.ReadFile("/proc/" + s.id + "/maps")
			check(t, err)
			if !regexp.MustCompile(`libjprof-\w+\.so \(deleted\)`).Match(mappings) || slices.Contains(names(t, s.inTmp("")), ".attach_pid1") {
				t.Error("the copy of the library or the trigger file is left")
			}
			sockets, _ := filepath.Glob(s.inTmp(".jprof-*"))
			check(t, os.Remove(sockets[0])) // the agent listens again, though its file is gone
			sh.start("start", s.id).ends(0, "in the JVM's own file system")
			sh.start("stop", s.id).ends(0, "wrote "+sh.path("profile.pb.gz"))
			s.checkUnharmed()
		})
	}
}

func TestRefusesReadOnlyTmp(t *testing.T) {
	t.Parallel()
	s := contain(t, "", `sh -c "mount -o remount,ro /tmp; exec \"\$@\"" sh`)
	newShell(t).refuses(s, "read-only file system", "mount a tmpfs")
}

func TestOnlyItsUserAndRootGetIn(t *testing.T) {
	t.Parallel()
	needRoot(t)
	const stranger = nobody - 1
	s, sh := serve(t, jvmtest.Java{NoAgent: true, Privilege: jvmtest.Ordinary}), newShell(t)
	sh.record(s.id)
	sh.ok("start", s.id)
	sh.user = stranger
	for _, command := range []string{"attach", "dump", "stop", "status"} {
		sh.start(command, s.id).ends(2, "it runs as user 65534")
	}
	if listed := sh.ok("ps"); strings.Contains(listed, s.id) {
		t.Errorf("a stranger sees %s", listed)
	}

	// The socket's mode keeps a stranger out, and so does the agent.
	socket, answered := s.agentSocket(), make(chan error)
	ask := func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, ^uintptr(0), stranger, ^uintptr(0))
		file, _, err := control.Dial(socket)
		if err == nil {
			conn := control.NewConn(file)
			_ = conn.Request(control.Request{Command: control.Dump})
			_, err = conn.NextReply()
			_ = conn.Close()
		}
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, ^uintptr(0), 0, ^uintptr(0))
		answered <- err
	}
	go ask()
	if err := <-answered; !errors.Is(err, unix.EACCES) {
		t.Errorf("a stranger's connection: %v", err)
	}
	check(t, os.Chmod(socket, 0o666))
	go ask()
	if <-answered == nil {
		t.Error("a stranger got the profile")
	}
	sh.user = nobody
	sh.ok("stop", s.id)
	s.checkUnharmed()
}

func TestRootFollowsNoPlantedLink(t *testing.T) {
	t.Parallel()
	s, sh := contain(t, "", asNobody), newShell(t)
	const content = "root's own"
	secret := filepath.Join(jvmtest.Use(t).Built, "secret") // both sides see it
	check(t, os.WriteFile(secret, []byte(content), 0o600))
	plant := func(target, path string) {
		check(t, os.Symlink(target, path))
		check(t, os.Lchown(path, nobody, nobody))
	}
	plant(secret, sh.path("profile.pb.gz"))
	plant(filepath.Dir(secret), sh.path("out"))
	sh.start("attach", s.id).ends(2, "that user 65534 has made")
	sh.start("attach", s.id, "-o", "out/secret").ends(2, "that user 65534 has made")

	sh.start("stat", s.id, "-o", "out/secret").ends(2, "that user 65534 has made")
	sh.start("ps", "-o", "profile.pb.gz").ends(2, "that user 65534 has made")
	sh.start("run", "--", "true").ends(2, "that user 65534 has made")
	check(t, errors.Join(unix.Mknod(sh.path("socket"), unix.S_IFSOCK, 0), os.Lchown(sh.path("socket"), nobody, nobody)))
	sh.start("attach", s.id, "-o", "socket").ends(2, "it is a socket")

	plant(secret, s.inTmp(".java_pid1"))
	sh.start("attach", s.id, "-o", "a").ends(2, "it is not a socket")
	check(t, os.Remove(s.inTmp(".java_pid1")))

	plant(secret, s.inTmp(".attach_pid1"))
	c := sh.start("attach", s.id, "-o", "late").await("recording")
	plant(secret, sh.path("link"))
	check(t, os.Rename(sh.path("link"), sh.path("late")))
	c.interrupt()
	if got, err := os.ReadFile(secret); err != nil || string(got) != content {
		t.Errorf("root's file now holds %.20q, %v", got, err)
	}
	s.checkUnharmed()
}
