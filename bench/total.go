package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"
)

// workload is a program, and how many turns of work make a run of it.
type workload struct {
	name  string
	args  []string
	turns int
}

var (
	netty     = workload{"Netty", []string{"Shop", "Netty"}, 60}
	virtual   = workload{"virtual threads", []string{"Shop", "virtual"}, 60}
	workloads = []workload{
		{"recursion", []string{"Program", "recursion", "0"}, 40}, {"H2", []string{"Program", "H2", "0"}, 50},
		{"Lucene", []string{"Program", "Lucene", "0"}, 50}, {"javac", []string{"Program", "javac", "0", scratch, "java.sql"}, 20},
		netty, virtual,
	}
)

// race starts a JVM for each profiler. They then take turns of well under a second, in a random order,
// so that a slow spell of the machine falls on all alike. each is called after every turn.
func (w workload) race(profilers []profiler, each func(turn, jvm int, d *driven, elapsed float64)) (cpu []float64) {
	var jvms []*driven
	for i, p := range profilers {
		d := drive(p.command(filepath.Join(scratch, fmt.Sprint("output", i)), append([]string{"-Xms512m", "-Xmx512m", "-Xmn128m"}, w.args...)...)...)
		if w.args[0] == "Shop" {
			d.connect()
		}
		d.work()
		jvms = append(jvms, d)
	}
	for turn := range w.turns {
		for _, i := range rand.Perm(len(jvms)) {
			each(turn, i, jvms[i], jvms[i].work())
		}
	}
	for _, d := range jvms {
		cpu = append(cpu, d.end())
	}
	return cpu
}

// repeats is how often a comparison is made. More narrow its error.
func repeats(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("REPEATS")); err == nil {
		return n
	}
	return usual
}

// spread is a mean with its standard error.
func spread(percents []float64) string {
	mean, deviation := stat.MeanStdDev(percents, nil)
	return fmt.Sprintf("%+.1f%% ± %.1f", mean, stat.StdErr(deviation, float64(len(percents))))
}

func totalCost() {
	unpackModule("java.sql")
	heading("CPU time added to a whole process, with its standard error",
		"Program", "Without", "async-profiler, 100 us", "jprof", "Ratio", "async-profiler, 1 ms", "jprof", "Ratio", "JFR, 1 ms")
	profilers := []profiler{
		{}, {}, asyncProfiler("event=cpu,interval=100us"), jprof("interval=100us"),
		asyncProfiler("event=cpu,interval=1ms"), jprof("interval=1ms"), flightRecorder("1ms"),
	}
	for _, w := range workloads {
		if !strings.Contains(w.name, os.Getenv("PROGRAM")) {
			continue
		}
		added, plain := make([][]float64, len(profilers)), []float64{}
		for range repeats(5) {
			cpu := w.race(profilers, func(int, int, *driven, float64) {})
			plain = append(plain, (cpu[0]+cpu[1])/2)
			for i := range cpu {
				added[i] = append(added[i], 100*(2*cpu[i]/(cpu[0]+cpu[1])-1))
			}
		}
		pair := func(i int) string {
			return fmt.Sprintf("%s | %s | %.2f", spread(added[i]), spread(added[i+1]), stat.Mean(added[i+1], nil)/stat.Mean(added[i], nil))
		}
		fmt.Printf("| %s | %.1f s | %s | %s | %s |\n", w.name, stat.Mean(plain, nil), pair(2), pair(4), spread(added[6]))
	}
}

// serviceCost leaves out the first half of each run, in which the JVM is still compiling.
func serviceCost() {
	names := []string{"a second JVM without one", "async-profiler", "jprof", "JFR"}
	profilers := []profiler{{}, {}, asyncProfiler("event=cpu"), jprof(""), flightRecorder("")}
	heading("A service at each profiler's defaults, against one without a profiler", append([]string{"Service", "Without"}, names...)...)
	for _, w := range []workload{netty, virtual} {
		w.turns *= 2
		var throughputs, tails [5][]float64
		for range repeats(5) {
			var elapsed [5]float64
			var latencies [5][]float64
			w.race(profilers, func(turn, i int, d *driven, nanoseconds float64) {
				if turn >= w.turns/2 {
					elapsed[i], latencies[i] = elapsed[i]+nanoseconds, append(latencies[i], d.latencies...)
				}
				d.latencies = nil
			})
			for i := range profilers {
				slices.Sort(latencies[i])
				throughputs[i] = append(throughputs[i], 1e9*float64(len(latencies[i]))/elapsed[i])
				tails[i] = append(tails[i], stat.Quantile(0.99, stat.Empirical, latencies[i], nil)/1000)
			}
		}
		printChanges(w.name+", throughput", "a second", throughputs[:])
		printChanges(w.name+", p99 latency", "us", tails[:])
	}
}

func printChanges(what, unit string, values [][]float64) {
	fmt.Printf("| %s | %.0f %s |", what, stat.Mean(values[0], nil), unit)
	for _, runs := range values[1:] {
		var changes []float64
		for run, value := range runs {
			changes = append(changes, 100*(value/values[0][run]-1))
		}
		fmt.Printf(" %s |", spread(changes))
	}
	fmt.Println()
}

func startupCost() {
	profilers := []profiler{{}, asyncProfiler("event=cpu"), jprof(""), flightRecorder("")}
	var results [3][4][]float64
	for range repeats(21) {
		for i, p := range profilers {
			p.read = nil
			start := time.Now()
			state := p.run("", "Hello").state
			for row, value := range [...]float64{
				time.Since(start).Seconds() * 1000, (state.UserTime() + state.SystemTime()).Seconds() * 1000, float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
			} {
				results[row][i] = append(results[row][i], value)
			}
		}
	}
	heading("Added to a program that prints one line", "Median", "Without", "async-profiler", "jprof", "Ratio", "JFR")
	for row, name := range []string{"Time, ms", "CPU time, ms", "Peak memory, MiB"} {
		added := func(i int) float64 { return median(results[row][i]) - median(results[row][0]) }
		fmt.Printf("| %s | %.1f | %+.1f | %+.1f | %.2f | %+.1f |\n", name, median(results[row][0]), added(1), added(2), added(2)/added(1), added(3))
	}
}
