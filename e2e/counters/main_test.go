// Package counters tests jprof stat and jprof events on real JVMs.
package counters

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jprof/internal/cli/counters/table"
	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

// What Counted does.
const (
	pages, briefs, briefPages, sleeps = 20_000, 40, 200, 100
	written, sent                     = 8 << 20, 1 << 20
)

func jprof(t *testing.T) string { return filepath.Join(jvmtest.Use(t).Built, "jprof") }

func counted(t *testing.T, more ...string) []string {
	jdk := jvmtest.Use(t)
	return append([]string{jdk.Tool("java"), "-cp", jdk.Built, "Counted", "20000", "40"}, more...)
}

// process is a command whose input and output the test holds.
type process struct {
	*exec.Cmd
	t      *testing.T
	input  io.WriteCloser
	output *bufio.Reader
	said   jvmtest.Output
}

// start runs a command as the tests' own user, or as an ordinary one.
func start(t *testing.T, ordinary bool, words ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), t: t}
	p.Dir, p.Stderr, p.WaitDelay, p.SysProcAttr = "/", &p.said, time.Second, &syscall.SysProcAttr{Setpgid: true}
	if ordinary && os.Geteuid() == 0 {
		p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	p.input, _ = p.StdinPipe() // these fail only if the streams are set
	output, _ := p.StdoutPipe()
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	p.output = bufio.NewReader(output)
	t.Cleanup(func() { _ = p.input.Close(); cancel(); _ = p.Wait() })
	return p
}

// line reads up to a line that starts with prefix, and gives the rest of it.
func (p *process) line(prefix string) string {
	p.t.Helper()
	for {
		line, err := p.output.ReadString('\n')
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		} else if err != nil {
			p.t.Fatalf("%s never wrote %q\n%s", p, prefix, &p.said)
		}
	}
}

func (p *process) release() { _, _ = p.input.Write([]byte("\n")) }

// counting returns when stat has said that it counts.
func (p *process) counting() *process {
	p.t.Helper()
	for end := time.Now().Add(time.Minute); !strings.Contains(p.said.String(), "Ctrl-C"); time.Sleep(5 * time.Millisecond) {
		if strings.Contains(p.said.String(), "none of the events") {
			p.t.Fatal(p.line("{"))
		} else if time.Now().After(end) {
			p.t.Fatalf("%s does not count\n%s", p, &p.said)
		}
	}
	return p
}

// spans reads the JSON of stat, up to the total.
func (p *process) spans() (intervals []table.Span, total table.Span) {
	p.t.Helper()
	for {
		var span table.Span
		if err := json.Unmarshal([]byte("{"+p.line("{")), &span); err != nil {
			p.t.Fatal(err)
		} else if span.Span == "total" {
			return intervals, span
		}
		intervals = append(intervals, span)
	}
}

func find(t *testing.T, counts []table.Count, event string) table.Count {
	t.Helper()
	i := slices.IndexFunc(counts, func(c table.Count) bool { return c.Event == event })
	if i < 0 || (counts[i].Value == nil) == (counts[i].Error == "") {
		t.Fatalf("%s needs a value or a reason: %+v", event, counts)
	}
	return counts[i]
}

func value(t *testing.T, counts []table.Count, event string) float64 {
	t.Helper()
	c := find(t, counts, event)
	if c.Value == nil {
		t.Fatalf("%s: %s", event, c.Error)
	}
	return *c.Value
}

func between(t *testing.T, counts []table.Count, event string, least, most float64) {
	t.Helper()
	if got := value(t, counts, event); got < least || got > most {
		t.Errorf("%s is %v, want %v to %v", event, got, least, most)
	}
}

func thread(t *testing.T, span table.Span, name string) []table.Count {
	t.Helper()
	i := slices.IndexFunc(span.Threads, func(th table.Thread) bool { return th.Name == name })
	if i < 0 {
		t.Fatalf("there is no thread %s: %+v", name, span.Threads)
	}
	return span.Threads[i].Counts
}
