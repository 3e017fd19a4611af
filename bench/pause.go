package main

import (
	"fmt"
	"strconv"
	"strings"

	"jprof/internal/shared/schema"
)

// pauses gives each profiler's median pause in microseconds, from rounds in which they take turns.
// With n samples, a round's pauses are the n longest gaps that the thread has seen in the clock.
func pauses(frames, idle int, profilers ...profiler) []float64 {
	const rounds, seconds = 5, "1"
	medians := make([][]float64, len(profilers))
	for range rounds {
		for i, p := range profilers {
			o := p.run("", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Pause::*", "Pause", strconv.Itoa(frames), strconv.Itoa(idle), seconds)
			gaps, samples := strings.Fields(o.stdout), int(o.stacks.With("Pause.measured").Sum(schema.Samples))
			if p.flag == "" {
				samples = 250 // the kernel's ticks
			}
			if samples < 20 || len(gaps) < samples/2+1 {
				check(fmt.Errorf("%s: %d samples and %d gaps", p.flag, samples, len(gaps)))
			}
			medians[i] = append(medians[i], must(strconv.ParseFloat(gaps[samples/2], 64))/1000)
		}
	}
	result := make([]float64, len(profilers))
	for i := range result {
		result[i] = median(medians[i])
	}
	return result
}

func signalPauses() {
	heading("Median pause of a sample, at 250 us", "Frames", "async-profiler", "jprof", "Ratio", "Perf forbidden", "Ratio")
	for _, frames := range []int{10, 100, 1000} {
		us := pauses(frames, 0, asyncProfiler("event=cpu,interval=250us"), jprof("interval=250us"), jprof("interval=250us").contained())
		fmt.Printf("| %d | %.1f us | %.1f us | %.2f | %.1f us | %.2f |\n", frames, us[0], us[1], us[1]/us[0], us[2], us[2]/us[0])
	}
}

func safepointPauses() {
	heading("Median pause of a sample with `engine=safepoint`, at 5 ms", "Frames", "Idle threads", "`global`", "`jvmti`", "`copy`", "`auto`")
	for _, c := range [][2]int{{10, 0}, {10, 1000}, {1000, 0}} {
		const engine = "engine=safepoint,interval=5ms,stacks="
		fmt.Printf("| %d | %d |%s\n", c[0], c[1], cells("%.0f us", pauses(c[0], c[1], jprof(engine+"global"), jprof(engine+"jvmti"), jprof(engine+"copy"), jprof(engine+"auto"))))
	}
}
