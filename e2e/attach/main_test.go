// Package attach tests the commands that work on a running JVM, and the file that survives its death.
package attach

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/control"
	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests mostly wait
	jvmtest.Main(m)
}

const (
	nobody = 65534
	quick  = "--interval=1ms"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func needRoot(t *testing.T) {
	t.Helper()
	jvmtest.Need(t, exec.Command("unshare", "--mount", "--pid", "--fork", "setpriv", "--reuid=1", "true").Run() == nil, "root, unshare and setpriv")
}

// folder is one that every user can write to.
func folder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "jprof-attach-test-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, os.ModeSticky|0o777))
	return dir
}

// service is a running JVM.
type service struct {
	*jvmtest.Process
	t   *testing.T
	pid int
	id  string
}

func launch(t *testing.T, java jvmtest.Java) *service {
	t.Helper()
	p := java.Start(t)
	t.Cleanup(func() {
		_ = p.Cmd.Process.Signal(syscall.SIGTERM) // it removes its sockets then
		_ = p.Cmd.Process.Signal(syscall.SIGCONT)
		p.Wait()
	})
	return &service{p, t, p.Cmd.Process.Pid, strconv.Itoa(p.Cmd.Process.Pid)}
}

// serve starts Service, with Args as further flags.
func serve(t *testing.T, java jvmtest.Java) *service {
	t.Helper()
	java.Args = append(java.Args, "Service", "first")
	s := launch(t, java)
	s.Await("ready")
	return s
}

func plain(flags ...string) jvmtest.Java { return jvmtest.Java{NoAgent: true, Args: flags} }

func (s *service) do(command string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.Dir, command), nil, 0o666))
	s.Await("doing " + command)
}

// checkUnharmed sees the JVM to its normal end.
func (s *service) checkUnharmed() {
	s.t.Helper()
	s.do("exit")
	if code := s.Wait(); code != 0 || strings.Contains(s.Stdout.String(), "Full thread dump") {
		s.t.Errorf("the JVM's status is %d\n%s%s", code, &s.Stdout, &s.Stderr)
	}
}

// inTmp is the path of a file in the JVM's /tmp.
func (s *service) inTmp(name string) string { return filepath.Join("/proc", s.id, "root/tmp", name) }

func (s *service) agentSocket() string {
	var namespace syscall.Stat_t
	check(s.t, syscall.Stat("/proc/self/ns/pid", &namespace))
	return filepath.Join(control.Folder, control.SocketName(namespace.Ino, s.pid))
}

// shell is a user with a working folder, and an installation of jprof.
type shell struct {
	t         *testing.T
	dir, home string
	user      uint32 // 0 for the tests' own
}

func newShell(t *testing.T) *shell {
	t.Helper()
	sh := &shell{t: t, dir: folder(t), home: filepath.Join(jvmtest.Use(t).Built, "installed")}
	for name, in := range map[string]string{"jprof": "bin", "libjprof.so": "lib"} {
		check(t, os.MkdirAll(filepath.Join(sh.home, in), 0o755))
		if err := os.Link(filepath.Join(jvmtest.Use(t).Built, name), filepath.Join(sh.home, in, name)); !os.IsExist(err) {
			check(t, err)
		}
	}
	return sh
}

func (sh *shell) library() string { return filepath.Join(sh.home, "lib/libjprof.so") }

// reinstall gives the shell an installation of its own, whose library edit may change.
func (sh *shell) reinstall(edit func([]byte) []byte) *shell {
	home := folder(sh.t)
	library, err := os.ReadFile(sh.library())
	check(sh.t, err)
	check(sh.t, os.Mkdir(filepath.Join(home, "bin"), 0o755))
	check(sh.t, os.Mkdir(filepath.Join(home, "lib"), 0o755))
	check(sh.t, os.Link(filepath.Join(sh.home, "bin/jprof"), filepath.Join(home, "bin/jprof")))
	sh.home = home
	check(sh.t, os.WriteFile(sh.library(), edit(library), 0o644))
	return sh
}

// uniqueJar gives Service a name that no other JVM on the machine has.
func (sh *shell) uniqueJar() string {
	var jar bytes.Buffer
	archive, path := zip.NewWriter(&jar), sh.path("only"+rand.Text()+".jar")
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	check(sh.t, err)
	fmt.Fprintf(manifest, "Main-Class: Service\nClass-Path: %s/\n", jvmtest.Use(sh.t).Built)
	check(sh.t, archive.Close())
	check(sh.t, os.WriteFile(path, jar.Bytes(), 0o644))
	return path
}

// command is a jprof that has been started.
type command struct {
	*exec.Cmd
	t    *testing.T
	said jvmtest.Output
}

func (sh *shell) prepare(args ...string) *command {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	sh.t.Cleanup(cancel)
	c := &command{Cmd: exec.CommandContext(ctx, filepath.Join(sh.home, "bin/jprof"), args...), t: sh.t}
	c.Dir, c.Stdout, c.Stderr, c.SysProcAttr = sh.dir, &c.said, &c.said, &syscall.SysProcAttr{}
	c.Env = []string{"TERM=xterm-256color"} // no JDK is on its path
	if sh.user != 0 {
		c.SysProcAttr.Credential = &syscall.Credential{Uid: sh.user, Gid: sh.user}
	}
	return c
}

func (sh *shell) start(args ...string) *command {
	sh.t.Helper()
	c := sh.prepare(args...)
	check(sh.t, c.Start())
	return c
}

func (c *command) await(text string) *command {
	c.t.Helper()
	defer func() {
		if c.t.Failed() {
			c.t.Logf("%v said %q", c.Args[1:], &c.said)
		}
	}()
	eventually(c.t, "jprof says "+text, func() bool { return strings.Contains(c.said.String(), text) })
	return c
}

// ends checks the exit status, and what was said.
func (c *command) ends(status int, texts ...string) string {
	c.t.Helper()
	_ = c.Wait()
	said := c.said.String()
	if c.ProcessState.ExitCode() != status {
		c.t.Fatalf("%v: %v\n%s", c.Args[1:], c.ProcessState, said)
	}
	for _, text := range texts {
		if !strings.Contains(said, text) {
			c.t.Errorf("%v does not say %q:\n%s", c.Args[1:], text, said)
		}
	}
	return said
}

func (c *command) interrupt(texts ...string) {
	c.t.Helper()
	check(c.t, c.Process.Signal(os.Interrupt))
	c.ends(0, texts...)
}

func (c *command) kill() {
	c.t.Helper()
	check(c.t, c.Process.Kill())
	_ = c.Wait()
}

func (sh *shell) ok(args ...string) string {
	sh.t.Helper()
	return sh.start(args...).ends(0)
}

func (sh *shell) status(s *service) (status control.Status) {
	sh.t.Helper()
	check(sh.t, json.Unmarshal([]byte(sh.ok("status", s.id, "--json")), &status))
	return status
}

func (sh *shell) path(name string) string { return filepath.Join(sh.dir, name) }

// shows reports whether a file is there and has samples of a method. A file that is there must be valid.
func shows(t *testing.T, path, method string) bool {
	t.Helper()
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return false
	}
	p, err := profile.Parse(bytes.NewReader(data))
	check(t, err)
	return jvmtest.StacksOf(p).With("Service.main", method).CPU() > 0
}

func awaitFile(t *testing.T, path, method string) {
	t.Helper()
	eventually(t, path+" shows "+method, func() bool { return shows(t, path, method) })
}

// record attaches until the profile shows the program.
func (sh *shell) record(target string) {
	sh.t.Helper()
	_ = os.Remove(sh.path("got.pb.gz"))
	c := sh.start("attach", target, quick, "-o", "got.pb.gz").await("recording")
	awaitFile(sh.t, sh.path("got.pb.gz"), "Service.first")
	c.interrupt("wrote "+sh.path("got.pb.gz"), "Work.spin")
}

func names(t *testing.T, dir string) (all []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}
