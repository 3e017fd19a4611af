// Package jvmtest runs real JVMs under the agent, for tests. JAVA_HOME chooses the JDK.
package jvmtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"jprof/internal/shared/control"
)

// Root is the repository's folder.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}()

// JDK is the Java installation under test.
type JDK struct {
	Home    string
	Version int // such as 21
	// Built holds libjprof.so, its variant with hooks, the test programs and their native library. Any
	// user can read it.
	Built string
}

var prepare = sync.OnceValues(func() (*JDK, error) {
	javac, err := exec.LookPath("javac")
	if home := os.Getenv("JAVA_HOME"); home != "" {
		javac, err = filepath.Join(home, "bin", "javac"), nil
	}
	if err == nil {
		javac, err = filepath.EvalSymlinks(javac)
	}
	if err != nil {
		return nil, fmt.Errorf("a JDK is missing: %w", err)
	}
	jdk := &JDK{Home: filepath.Dir(filepath.Dir(javac))}
	said, _ := exec.Command(jdk.Tool("java"), "-version").CombinedOutput()
	match := regexp.MustCompile(`version "(?:1\.)?(\d+)`).FindSubmatch(said)
	if match == nil {
		return nil, fmt.Errorf("java -version says %q", said)
	}
	jdk.Version, _ = strconv.Atoi(string(match[1]))
	if jdk.Built, err = os.MkdirTemp("", "jprof-test-"); err != nil {
		return nil, err
	}
	built = jdk.Built
	build := exec.Command("make", "-s", "test-programs", "TEST_DIR="+jdk.Built, "JAVA_HOME="+jdk.Home)
	build.Dir = Root
	if said, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("make test-programs: %w\n%s", err, said)
	}
	return jdk, nil
})

var built string

// Main runs a package's tests, and removes what was built for them.
func Main(m *testing.M) {
	ConfineIfAsked()
	code := m.Run()
	_ = os.RemoveAll(built)
	os.Exit(code)
}

// Use builds what tests need, once, and returns the JDK.
func Use(t testing.TB) *JDK {
	t.Helper()
	jdk, err := prepare()
	if err != nil {
		t.Fatal(err)
	}
	return jdk
}

// Tool is the path of one of the JDK's commands.
func (j *JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

// Since skips a test of something that this JDK does not have.
func (j *JDK) Since(t testing.TB, version int) {
	t.Helper()
	if j.Version < version {
		t.Skipf("needs JDK %d", version)
	}
}

// Once marks a test whose outcome does not depend on the JDK. CI skips it after its first JDK.
func Once(t testing.TB) {
	t.Helper()
	if os.Getenv("JPROF_TESTED_ONCE") != "" {
		t.Skip("this has run on another JDK")
	}
}

// Need skips a test that lacks something, except in CI, which installs everything.
func Need(t testing.TB, have bool, what string) {
	t.Helper()
	if !have && os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	} else if !have {
		t.Skipf("needs %s", what)
	}
}

// Mixed keeps each method of Calls apart, and some of them in the interpreter.
var Mixed = []string{"-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::*Interpreted*", "-XX:CompileCommand=dontinline,*::level*"}

// Java describes a run of a JVM.
type Java struct {
	Options   string // the agent's
	Hook      string // JPROF_TEST; it selects the library with hooks
	NoAgent   bool
	Privilege Privilege
	Before    []string // JVM flags that come before the agent
	Args      []string
	Env       []string
	Shell     string        // runs in the JVM's process first, as in "ulimit -n 256"
	Limit     time.Duration // after which the JVM is killed; three minutes unless set
}

// Process is a JVM that has been started.
type Process struct {
	Cmd            *exec.Cmd
	Dir            string // its working folder
	Stdout, Stderr Output
	t              testing.TB
}

// Output collects what a running process prints.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts the JVM in a new folder. It is killed when the test ends.
func (j Java) Start(t testing.TB) *Process {
	t.Helper()
	jdk := Use(t)
	p := &Process{t: t}
	var err error
	if p.Dir, err = os.MkdirTemp(jdk.Built, "run-"); err == nil {
		err = os.Chmod(p.Dir, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	agent := []string{"-agentpath:" + filepath.Join(jdk.Built, "libjprof.so")}
	if j.Hook != "" {
		agent[0] = "-agentpath:" + filepath.Join(jdk.Built, "libjprof-hooks.so")
	}
	if j.Options != "" {
		agent[0] += "=" + j.Options
	}
	if j.NoAgent {
		agent = nil
	}
	command := slices.Concat([]string{jdk.Tool("java")}, j.Before, agent, []string{"-cp", jdk.Built}, j.Args)
	if j.Shell != "" {
		command = append([]string{"sh", "-c", j.Shell + `; exec "$@"`, "sh"}, command...)
	}
	if command, err = j.Privilege.Wrap(command); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(j.Limit, 3*time.Minute))
	t.Cleanup(cancel)
	p.Cmd = exec.CommandContext(ctx, command[0], command[1:]...)
	p.Cmd.Dir, p.Cmd.Stdout, p.Cmd.Stderr, p.Cmd.WaitDelay = p.Dir, &p.Stdout, &p.Stderr, time.Second
	p.Cmd.Env = slices.Concat(os.Environ(), j.Env, []string{"JPROF_TEST=" + j.Hook})
	if err := p.Cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// A killed JVM leaves its sockets, which another user's JVM with the same id could not replace.
	t.Cleanup(func() {
		namespace, _ := os.Stat("/proc/self/ns/pid")
		pid := p.Cmd.Process.Pid
		_ = os.Remove(filepath.Join(control.Folder, fmt.Sprint(".java_pid", pid)))
		_ = os.Remove(filepath.Join(control.Folder, control.SocketName(namespace.Sys().(*syscall.Stat_t).Ino, pid)))
	})
	return p
}

// Run runs the JVM, which must succeed.
func (j Java) Run(t testing.TB) *Process {
	t.Helper()
	p := j.Start(t)
	if code := p.Wait(); code != 0 {
		t.Fatalf("exit status %d\n%s%s", code, &p.Stdout, &p.Stderr)
	}
	return p
}

// Wait returns the exit status, or minus the signal that ended the process.
func (p *Process) Wait() int {
	_ = p.Cmd.Wait()
	if status, ok := p.Cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Await returns when the process has printed text.
func (p *Process) Await(text string) {
	p.t.Helper()
	for end := time.Now().Add(time.Minute); !strings.Contains(p.Stdout.String(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			p.t.Fatalf("the JVM never printed %q\n%s%s", text, &p.Stdout, &p.Stderr)
		}
	}
}

// Truth is a figure that the program has measured itself.
func (p *Process) Truth(name string) float64 {
	p.t.Helper()
	return Truth(p.t, p.Stdout.String()+p.Stderr.String(), name)
}

// Truth finds such a figure in what a program has printed.
func Truth(t testing.TB, said, name string) float64 {
	t.Helper()
	match := regexp.MustCompile(`(?m)^truth ` + regexp.QuoteMeta(name) + ` (\d+)$`).FindStringSubmatch(said)
	if match == nil {
		t.Fatalf("the program gave no figure for %s\n%s", name, said)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}
