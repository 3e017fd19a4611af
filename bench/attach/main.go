// Command attach measures work on a running JVM: how soon sampling begins, what 200 recordings leave
// behind, and what keeping the file current costs. Run it from the top of the repository, after make.
// JAVA_HOME chooses the JDK.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

var (
	build    = flag.String("build", "build", "the folder with bin/jprof and lib/libjprof.so")
	interval = flag.String("interval", "10ms", "for the part current; a shorter one makes a larger profile")
	only     = flag.String("only", "", "run one part: first, rounds or current")
)

// bench ends what it has started, also after a failure.
type bench struct {
	dir     string
	sources []string
	running []*exec.Cmd
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	b := &bench{}
	if b.dir, err = os.MkdirTemp("", "jprof-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	b.sources, _ = filepath.Glob("testdata/java/*.java")
	if said, err := exec.Command(tool("javac"), append([]string{"-d", b.dir}, b.sources...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, said)
	}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"first", b.first}, {"rounds", b.rounds}, {"current", b.current}} {
		if err == nil && (*only == "" || *only == part.name) {
			err = part.run()
			b.endAll()
		}
	}
	return err
}

func tool(name string) string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", name)
	}
	return name
}

// java starts a program, and returns its process id when it is ready.
func (b *bench) java(args ...string) (int, error) {
	cmd := exec.Command(tool("java"), append([]string{"-cp", b.dir}, args...)...)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := b.startAndRead(cmd, out); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}

// startAndRead returns when the command has printed a line.
func (b *bench) startAndRead(cmd *exec.Cmd, out io.Reader) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	b.running = append(b.running, cmd)
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		return fmt.Errorf("%v has printed nothing: %w", cmd.Args, err)
	}
	return nil
}

// javac gives the arguments of a JVM that compiles the test programs again and again.
func (b *bench) javac() []string {
	out := filepath.Join(b.dir, "out")
	_ = os.Mkdir(out, 0o700) // javac says so if it is missing
	return slices.Concat([]string{"Warm", "-proc:none", "-d", out}, b.sources)
}

func (b *bench) attach(pid int, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(*build, "bin/jprof"), append([]string{"attach", strconv.Itoa(pid), "-o", b.file(pid)}, args...)...)
}

func (b *bench) file(pid int) string { return filepath.Join(b.dir, strconv.Itoa(pid)+".pb.gz") }

func (b *bench) endAll() {
	for _, cmd := range b.running {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
	b.running = nil
}
