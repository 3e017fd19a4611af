// Command reports measures the CLI on made-up profiles: top beside go tool pprof, every report at
// two sizes, a large flame graph in Chromium, and the refusal of a gzip bomb. It also counts the
// verdicts of diff on pairs of real runs. Run it from the top of the repository, with JAVA_HOME set.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/testutil/reporttest"
)

const (
	stacks     = 50_000
	flameNodes = 500_000
)

var (
	jprof = flag.String("jprof", "build/bin/jprof", "the CLI")
	runs  = flag.Int("runs", 3, "how often each command runs; the median counts")
	only  = flag.String("only", "", "run one part: top, scale, flame, bomb, grow or javac")
)

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "jprof-bench-")
	if err != nil {
		log.Fatal(err)
	}
	b := bench{dir}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"top", b.top}, {"scale", b.scale}, {"flame", b.flame}, {"bomb", b.bomb}, {"grow", b.grow}, {"javac", b.javac}} {
		if err == nil && (*only == "" || *only == part.name) {
			err = part.run()
		}
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

type bench struct{ dir string }

func (b bench) write(name string, fill func(io.Writer) error) (string, error) {
	path := filepath.Join(b.dir, name)
	f, err := os.Create(path)
	if err != nil {
		return "", err
	}
	return path, errors.Join(fill(f), f.Close())
}

func call(command ...string) error {
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// measure gives the median wall time of a command that must end with the given status.
func measure(status int, command ...string) (time.Duration, error) {
	return median(func() (time.Duration, error) {
		cmd, stderr := exec.Command(command[0], command[1:]...), new(bytes.Buffer)
		cmd.Stderr = stderr
		start := time.Now()
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
			return 0, fmt.Errorf("%v: %w: %s", command, err, stderr)
		}
		return time.Since(start), nil
	})
}

func median(run func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, *runs)
	for i := range times {
		var err error
		if times[i], err = run(); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func (b bench) top() error {
	path, err := b.write("top.pb.gz", reporttest.Large(stacks).Write)
	if err != nil {
		return err
	}
	// The tool itself, so that the go command's start does not count against it.
	pprof, err := exec.Command("go", "tool", "-n", "pprof").Output()
	if err != nil {
		return err
	}
	ours, err := measure(0, *jprof, "top", path)
	if err != nil {
		return err
	}
	theirs, err := measure(0, strings.TrimSpace(string(pprof)), "-top", "-nodecount=20", "-symbolize=none", path)
	if err != nil {
		return err
	}
	fmt.Printf("top of %d stacks: jprof %.2f s, go tool pprof %.2f s, %.1f times as fast\n\n", stacks, ours.Seconds(), theirs.Seconds(), theirs.Seconds()/ours.Seconds())
	return nil
}

func (b bench) scale() error {
	var paths [2]string
	for i, count := range []int{stacks, 10 * stacks} {
		var err error
		if paths[i], err = b.write(fmt.Sprint(count, ".pb.gz"), reporttest.Large(count).Write); err != nil {
			return err
		}
	}
	fmt.Printf("| Command | %d stacks | %d stacks | Ratio |\n|---|---|---|---|\n", stacks, 10*stacks)
	for _, command := range []string{
		"top A", "tree A", "tree --bottom-up A", "list m1 A", "gprof A", "flame A", "diff A A", "diff --flame A A",
		"diff --similarity A A", "merge A A", "convert A", "convert --to speedscope A",
	} {
		var times [2]time.Duration
		for i, path := range paths {
			args := slices.Concat([]string{*jprof}, strings.Fields(command), []string{"-o", "-"})
			for j := range args {
				if args[j] == "A" {
					args[j] = path
				}
			}
			var err error
			if times[i], err = measure(0, args...); err != nil {
				return err
			}
		}
		fmt.Printf("| `%s` | %.2f s | %.2f s | %.1f |\n", command, times[0].Seconds(), times[1].Seconds(), times[1].Seconds()/times[0].Seconds())
	}
	fmt.Println()
	return nil
}

func (b bench) flame() error {
	if _, err := exec.LookPath(reporttest.Chromium); err != nil {
		fmt.Printf("flame graph: not measured: %v\n", err)
		return nil //nolint:nilerr // the browser is optional
	}
	p := reporttest.Large(stacks)
	path, err := b.write("flame.pb.gz", p.Write)
	if err != nil {
		return err
	}
	m, err := model.New(p, model.Selection{})
	if err != nil {
		return err
	}
	nodes, page := len(m.Group(model.ByMethod).Tree(false).Group), filepath.Join(b.dir, "flame.html")
	if nodes < flameNodes {
		return fmt.Errorf("the made-up profile has only %d nodes", nodes)
	}
	if err := call(*jprof, "flame", path, "-o", page); err != nil {
		return err
	}
	// A new browser each time, so that nothing is compiled or cached already.
	drawn, err := median(func() (time.Duration, error) {
		browser, stop := reporttest.Browser()
		defer stop()
		return reporttest.OpenFlame(browser, page)
	})
	if err != nil {
		return err
	}
	fmt.Printf("flame graph of %d nodes: drawn %.2f s after the request for the page\n", nodes, drawn.Seconds())
	return nil
}

func (b bench) bomb() error {
	const size = 8 * load.MaxBytes
	path, err := b.write("bomb.pb.gz", func(w io.Writer) error {
		zeros, err := os.Open("/dev/zero")
		if err != nil {
			return err
		}
		packer := gzip.NewWriter(w)
		_, err = io.CopyN(packer, zeros, size)
		return errors.Join(err, packer.Close(), zeros.Close())
	})
	if err != nil {
		return err
	}
	refused, err := measure(2, *jprof, "top", path)
	if err != nil {
		return err
	}
	fmt.Printf("gzip bomb of %d GiB: refused in %.2f s\n", size>>30, refused.Seconds())
	return nil
}
