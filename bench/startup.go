package main

import (
	"fmt"
	"syscall"
	"time"
)

func startupCost() {
	profilers := []profiler{{}, asyncProfiler("event=cpu"), jprof(""), flightRecorder()}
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
