// Command counters measures the figures of docs/counters.md: how stat agrees with perf stat, and what
// it costs. Run it from the repository's root, after make. It needs perf.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"jprof/internal/cli/counters/table"
)

const (
	jprof   = "build/bin/jprof"
	classes = "build/bench-counters"
	events  = "task-clock,cpu-clock,page-faults,minor-faults,major-faults,context-switches,cpu-migrations"
)

func main() {
	run(tool("javac"), "-d", classes, "testdata/java/Counted.java")
	agreement()
	commands()
	live()
}

func tool(name string) string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", name)
	}
	return name
}

func counted(flag string, arguments ...string) []string {
	return append([]string{tool("java"), flag, "-cp", classes, "Counted"}, arguments...)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func run(words ...string) (wall, cpu time.Duration) {
	cmd, start := exec.Command(words[0], words[1:]...), time.Now()
	if said, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, said)
	}
	return time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// process has one stream for all that it writes.
type process struct {
	*exec.Cmd
	input  io.Writer
	output *bufio.Reader
}

func start(words ...string) process {
	cmd := exec.Command(words[0], words[1:]...)
	p := process{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	cmd.Stderr, cmd.Env = cmd.Stdout, append(os.Environ(), "LC_ALL=C")
	must(0, cmd.Start())
	return p
}

func (p process) await(prefix string) string {
	for {
		if line := must(p.output.ReadString('\n')); strings.HasPrefix(line, prefix) {
			return strings.TrimSpace(line)
		}
	}
}

func (p process) counts() []table.Count {
	var span table.Span
	must(0, json.Unmarshal([]byte(p.await("{")), &span))
	must(0, p.Wait())
	return span.Counts
}

// agreement has perf, stat on a command and stat on a live process count the same run.
func agreement() {
	const runs = 10
	worst := map[string][2]float64{}
	last := map[string]float64{}
	for range runs {
		launcher := start(append([]string{jprof, "stat", "--json", "-e", events, "--", "sh", "-c", `echo pid $$; read line; exec "$@"`, "sh"}, counted("-Didle=0", "100000", "500")...)...)
		pid := strings.Fields(launcher.await("pid"))[1]
		attached := start(jprof, "stat", "--json", "-e", events, pid)
		attached.await("jprof: counting")
		perf := start("perf", "stat", "-x,", "-e", events, "-p", pid, "--", "sh", "-c", "echo ready; read line")
		perf.await("ready")
		fmt.Fprintln(launcher.input)
		ours := [][]table.Count{launcher.counts(), attached.counts()}
		fmt.Fprintln(perf.input)
		for i, c := range ours[0] {
			fields := strings.Split(perf.await(""), ",")
			if c.Value == nil {
				continue
			}
			want, w := must(strconv.ParseFloat(fields[0], 64)), worst[c.Event]
			if fields[1] == "msec" {
				want *= 1e6
			}
			for j := range w {
				got := *ours[j][i].Value
				w[j] = max(w[j], 100*max(got-want, want-got)/max(want, 1))
			}
			worst[c.Event], last[c.Event] = w, want
		}
		must(0, perf.Wait())
	}
	fmt.Printf("%-18s %14s %10s %10s   (largest difference in %d runs)\n", "event", "perf's count", "command", "live", runs)
	for event := range strings.SplitSeq(events, ",") {
		if w, ok := worst[event]; ok {
			fmt.Printf("%-18s %14.0f %9.2f%% %9.2f%%\n", event, last[event], w[0], w[1])
		}
	}
}

// commands takes turns among the commands, so that a change in the machine's speed meets all alike.
func commands() {
	const runs = 9
	many := counted("-Didle=0", "0", "1000")
	cases := []struct {
		name  string
		words []string
	}{
		{"stat -- true", []string{jprof, "stat", "--", "true"}},
		{"perf stat true", []string{"perf", "stat", "true"}},
		{"1,000 short threads", many},
		{"  under stat", append([]string{jprof, "stat", "--"}, many...)},
		{"  under stat --by thread", append([]string{jprof, "stat", "--by", "thread", "--"}, many...)},
		{"  under perf stat", append([]string{"perf", "stat"}, many...)},
		{"events", []string{jprof, "events"}},
		{"events --calibrate", []string{jprof, "events", "--calibrate"}},
	}
	times := make([][]time.Duration, len(cases))
	for range runs {
		for i, c := range cases {
			wall, _ := run(c.words...)
			times[i] = append(times[i], wall)
		}
	}
	fmt.Printf("\nmedian of %d runs\n", runs)
	for i, c := range cases {
		slices.Sort(times[i])
		fmt.Printf("%-26s %v\n", c.name, times[i][runs/2].Round(time.Millisecond))
	}
}

func live() {
	jvm := start(counted("-Didle=2000", "0", "0", "wait")...)
	jvm.await("ready")
	defer func() { _, _ = jvm.Process.Kill(), jvm.Wait() }()
	fmt.Printf("\n2 s on a JVM with 2,000 threads\n")
	for _, flags := range []string{"", "--by thread", "--by thread --interval 200ms", "-e io:::*,jvm:::*,mem:::*", "-e io:::* --by thread"} {
		wall, cpu := run(slices.Concat([]string{jprof, "stat", "--duration", "2s", strconv.Itoa(jvm.Process.Pid)}, strings.Fields(flags))...)
		fmt.Printf("stat %-30s %v, with %v of CPU\n", flags, wall.Round(time.Millisecond), cpu.Round(time.Millisecond))
	}
}
