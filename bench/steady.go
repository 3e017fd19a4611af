package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"jprof/internal/shared/schema"
)

// late is a profiler that is switched on in a JVM that is running.
type late struct {
	profiler // what the JVM starts with
	start    func(d *driven)
}

func loadAgent(path, options string) late {
	return late{start: func(d *driven) {
		said, err := exec.Command(filepath.Join(jdk, "bin", "jcmd"), d.pid(), "JVMTI.agent_load", path, `"`+options+`"`).CombinedOutput()
		if err != nil || !slices.Contains(lines(said), "return code: 0") {
			check(fmt.Errorf("%s was not loaded: %s", path, said))
		}
	}}
}

// steadyCost measures the whole cost at 1 ms. Two JVMs differ by more than that, so each is compared with itself: all
// first take turns without a profiler, and then with one. Two that never get one show how the machine has changed.
// Only C1 compiles, so that the code is the same throughout.
func steadyCost() {
	unpackModule("java.sql")
	listening := profiler{flag: "-agentpath:" + library + "=listen"}
	start := func(d *driven) { jprofCommand("start", "--interval=1ms", d.pid()) }
	sides := []late{
		{}, {}, loadAgent(peer, "start,quiet,event=cpu,interval=1ms"), loadAgent(floor, "1000000"), {listening, start}, {listening.contained(), start},
	}
	heading("CPU time added at 1 ms, with its standard error, and jprof's samples to a second of CPU time", "Program",
		"async-profiler", "An empty handler", "Ratio", "jprof as root", "Ratio", "Samples", "Perf forbidden", "Ratio", "Samples")
	for _, w := range chosenWorkloads() {
		added, rates := make([][]float64, len(sides)), make([][]float64, len(sides))
		for range repeats(4) {
			costs, samples := w.switchOn(sides)
			for i := range sides {
				added[i], rates[i] = append(added[i], costs[i]), append(rates[i], samples[i])
			}
		}
		fmt.Printf("| %s | %s |", w.name, spread(added[2]))
		for i := 3; i < len(sides); i++ {
			fmt.Printf(" %s | %.2f |", spread(added[i]), stat.Mean(added[i], nil)/stat.Mean(added[2], nil))
			if sides[i].flag != "" {
				fmt.Printf(" %.0f |", stat.Mean(rates[i], nil))
			}
		}
		fmt.Println()
	}
}

// switchOn gives the percent that each side adds, and jprof's samples to a second.
func (w workload) switchOn(sides []late) (added, rates []float64) {
	const warmUp, phase, alone = 2 * time.Second, 2 * time.Second, 1500 * time.Millisecond
	w.args = append([]string{"-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:+EnableDynamicAgentLoading", "-XX:+UseSerialGC"}, w.args...)
	var jvms []*driven
	for i, side := range sides {
		jvms = append(jvms, w.start(side.profiler, i))
		jvms[i].workFor(warmUp)
	}
	before := relativeTurns(jvms, phase)
	for i, side := range sides {
		if side.start != nil {
			side.start(jvms[i])
		}
	}
	after := relativeTurns(jvms, phase)
	added, rates = make([]float64, len(sides)), make([]float64, len(sides))
	for i, d := range jvms {
		// The agent's threads also work between turns, so their share is taken from a JVM that runs by itself.
		if sides[i].flag != "" {
			d.workFor(alone / 3)
			count, threads, cpu := d.samples(), d.profilerCPU(), d.cpu()
			d.workFor(alone)
			threads, cpu = d.profilerCPU()-threads, d.cpu()-cpu
			added[i], rates[i] = 100*threads.Seconds()/(cpu-threads).Seconds(), (d.samples()-count)/cpu.Seconds()
		}
		added[i] += 100 * (after[i]/before[i] - 1)
		d.end()
	}
	return added, rates
}

// relativeTurns gives the CPU time of each JVM's turn, without the agent's threads, over the mean of the first two JVMs'
// in the same round. Each is the median of all rounds.
func relativeTurns(jvms []*driven, length time.Duration) (medians []float64) {
	ratios, turn := make([][]float64, len(jvms)), make([]float64, len(jvms))
	for start := jvms[0].cpu(); jvms[0].cpu()-start < length; {
		for _, i := range rand.Perm(len(jvms)) {
			before := jvms[i].cpu() - jvms[i].profilerCPU()
			jvms[i].work()
			turn[i] = float64(jvms[i].cpu() - jvms[i].profilerCPU() - before)
		}
		for i := range jvms {
			ratios[i] = append(ratios[i], 2*turn[i]/(turn[0]+turn[1]))
		}
	}
	for _, r := range ratios {
		medians = append(medians, median(r))
	}
	return medians
}

func (d *driven) samples() float64 {
	file := filepath.Join(scratch, "dumped")
	jprofCommand("dump", "-o", file, d.pid())
	return jprof("").read(file).Sum(schema.Samples)
}
