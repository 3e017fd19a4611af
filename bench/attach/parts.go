package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jprof/bench/attach/usage"
	"jprof/internal/cli/profile/load"
)

// first times the command up to its first line, which it prints once every thread has its timer.
func (b *bench) first() error {
	const jvms, period = 11, 10 * time.Millisecond
	var times [2][]time.Duration
	for range jvms {
		pid, err := b.java("Warm")
		if err != nil {
			return err
		}
		time.Sleep(500 * time.Millisecond)
		for again := range times {
			cmd := b.attach(pid, "--duration=50ms")
			said, err := cmd.StderrPipe()
			if err != nil {
				return err
			}
			began := time.Now()
			err = b.startAndRead(cmd, said)
			times[again] = append(times[again], (time.Since(began) + period).Round(time.Millisecond))
			if err != nil || cmd.Wait() != nil {
				return fmt.Errorf("%v has failed", cmd.Args)
			}
		}
		b.endAll()
	}
	for again, what := range []string{"the first attach", "a later attach"} {
		slices.Sort(times[again])
		fmt.Printf("first sample of %s: within %v (median of %d; at most %v)\n", what, times[again][jvms/2], jvms, times[again][jvms-1])
	}
	return nil
}

func (b *bench) rounds() error {
	const rest = 10 * time.Second
	pid, err := b.java("-Xint", "-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "Service", "first")
	if err != nil {
		return err
	}
	var u usage.Usage
	for done, marks := 0, []int{0, 1, 10, 100, 200}; len(marks) > 0; done++ {
		if done == marks[0] {
			time.Sleep(time.Second)
			if u, err = usage.Of(pid); err != nil {
				return err
			}
			marks = marks[1:]
			fmt.Printf("after %3d rounds: %d threads, %d descriptors, %d mappings, %d timers, %.1f MiB\n", done, u.Threads, u.Descriptors, u.Mappings, u.Timers, float64(u.Memory)/(1<<20))
		}
		if len(marks) > 0 {
			if said, err := b.attach(pid, "--duration=30ms", "--interval=1ms").CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, said)
			}
		}
	}
	time.Sleep(rest)
	later, err := usage.Of(pid)
	fmt.Printf("a stopped agent's CPU time in %v: %v\n", rest, later.AgentCPU-u.AgentCPU)
	return err
}

// current runs two JVMs side by side, of which one has no file to keep current.
func (b *bench) current() error {
	const settling, span = 12 * time.Second, 60 * time.Second
	library, err := filepath.Abs(filepath.Join(*build, "lib/libjprof.so"))
	if err != nil {
		return err
	}
	file := filepath.Join(b.dir, "current.pb.gz")
	var pids [2]int
	for i, to := range []string{file, os.DevNull} {
		if pids[i], err = b.java(append([]string{"-agentpath:" + library + "=interval=" + *interval + ",file=" + to}, b.javac()...)...); err != nil {
			return err
		}
	}
	extra := func() time.Duration {
		with, withErr := usage.Of(pids[0])
		without, withoutErr := usage.Of(pids[1])
		err = errors.Join(err, withErr, withoutErr)
		return with.AgentCPU - without.AgentCPU
	}
	time.Sleep(settling)
	before := extra()
	var written, covered time.Time
	var loss time.Duration
	var size string
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if !covered.IsZero() {
			loss = max(loss, time.Since(covered))
		}
		if info, err := os.Stat(file); err == nil && !info.ModTime().Equal(written) {
			p, err := load.File(file)
			if err != nil {
				return err
			}
			written, covered = info.ModTime(), time.Unix(0, p.TimeNanos+p.DurationNanos)
			size = fmt.Sprintf("%d stacks, %d KiB", len(p.Sample), info.Size()>>10)
		}
	}
	fmt.Printf("keeping javac's profile current (%s): %.2f%% of a core; a crash would have lost at most %.1fs\n",
		size, 100*(extra()-before).Seconds()/span.Seconds(), loss.Seconds())
	return err
}
