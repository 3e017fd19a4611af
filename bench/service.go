package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const serviceTurns = 120

// race starts a JVM for each profiler. They then take turns of well under a second, in a random order,
// so that a slow spell of the machine falls on all alike. each is called after every turn.
func (w workload) race(profilers []profiler, each func(turn, jvm int, d *driven, elapsed float64)) {
	var jvms []*driven
	for i, p := range profilers {
		jvms = append(jvms, w.start(p, i))
	}
	for turn := range serviceTurns {
		for _, i := range rand.Perm(len(jvms)) {
			each(turn, i, jvms[i], jvms[i].work())
		}
	}
	for _, d := range jvms {
		d.end()
	}
}

// serviceCost leaves out the first half of each run, in which the JVM is still compiling.
func serviceCost() {
	names := []string{"a second JVM without one", "async-profiler", "jprof", "JFR"}
	profilers := []profiler{{}, {}, asyncProfiler("event=cpu"), jprof(""), flightRecorder()}
	heading("A service at each profiler's defaults, against one without a profiler", append([]string{"Service", "Without"}, names...)...)
	for _, w := range []workload{netty, virtual} {
		var throughputs, tails [5][]float64
		for range repeats(5) {
			var elapsed [5]float64
			var latencies [5][]float64
			w.race(profilers, func(turn, i int, d *driven, nanoseconds float64) {
				if turn >= serviceTurns/2 {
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
