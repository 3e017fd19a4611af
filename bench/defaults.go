package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"jprof/internal/shared/schema"
)

// idleCost keeps all JVMs waiting side by side.
func idleCost() {
	const settling, length = 15 * time.Second, 45 * time.Second
	profilers := []profiler{jprof(""), jprof("").contained(), asyncProfiler("event=cpu"), flightRecorder()}
	var jvms []*driven
	for i, p := range profilers {
		jvms = append(jvms, p.drive(i, "Program", "recursion", "200"))
	}
	time.Sleep(settling)
	var before []time.Duration
	for _, d := range jvms {
		before = append(before, d.profilerCPU())
	}
	time.Sleep(length)
	heading("The share of a core that the profiler's threads take in an idle JVM with 200 threads", "jprof as root", "Perf forbidden", "async-profiler", "JFR")
	for i, d := range jvms {
		fmt.Printf("| %.4f%% ", 100*(d.profilerCPU()-before[i]).Seconds()/length.Seconds())
		d.end()
	}
	fmt.Println("|")
}

// defaultCost adds up the parts of each profiler's cost. At default settings the whole is far smaller than the
// difference between two runs of a JVM, so it cannot be had by subtraction.
func defaultCost() {
	const length = 25 * time.Second
	unpackModule("java.sql")
	profilers := []profiler{jprof(""), jprof("").contained(), asyncProfiler("event=cpu"), asyncProfiler("event=ctimer"), flightRecorder()}
	names := []string{"jprof as root", "Perf forbidden", "async-profiler, perf", "async-profiler, `ctimer`", "JFR"}
	launch, pause := launchCosts(profilers), defaultPauses()
	heading("Parts of the cost at default settings", append([]string{""}, names...)...)
	fmt.Printf("| Start-up and exit |%s\n| A sample's pause |%s at least 0 |\n", cells("%.0f ms", launch), cells("%.1f us", pause[:4]))
	heading("The whole cost at default settings, and in brackets that of the profiler's threads, in 25 s of CPU time",
		slices.Concat([]string{"Program"}, names, []string{"jprof over async-profiler, perf"})...)
	for _, w := range chosenWorkloads() {
		var whole []float64
		fmt.Printf("| %s |", w.name)
		for i, p := range profilers {
			// async-profiler has no threads, and its samples follow from the CPU time.
			threads, samples, cpu := time.Duration(0), float64(length/(10*time.Millisecond)), length
			if p.hasThreads {
				threads, samples, cpu = w.runAlone(p, length)
			}
			whole = append(whole, 100*(threads.Seconds()+launch[i]/1e3+samples*pause[i]/1e6)/cpu.Seconds())
			fmt.Printf(" %.2f%% (%.2f%%) |", whole[i], 100*threads.Seconds()/cpu.Seconds())
		}
		fmt.Printf(" %.2f, %.2f |\n", whole[0]/whole[2], whole[1]/whole[2])
	}
}

func cells(format string, values []float64) (row string) {
	for _, value := range values {
		row += fmt.Sprintf(" "+format+" |", value)
	}
	return row
}

// runAlone includes the JVM's warm-up, and jprof's writing of the final profile.
func (w workload) runAlone(p profiler, length time.Duration) (threads time.Duration, samples float64, cpu time.Duration) {
	d := w.start(p, 0)
	defer d.end()
	for d.cpu() < length {
		d.work()
	}
	if p.read != nil {
		jprofCommand("stop", d.pid(), "-o", filepath.Join(scratch, "stopped"))
		samples = p.read(filepath.Join(scratch, "stopped")).Sum(schema.Samples)
	}
	return d.profilerCPU(), samples, d.cpu()
}

// launchCosts gives the milliseconds of CPU time that each profiler adds to a program that prints one line.
func launchCosts(profilers []profiler) (added []float64) {
	for _, p := range profilers {
		var differences []float64
		for range 11 {
			p.read = nil
			with, without := p.run("", "Hello").state, profiler{privilege: p.privilege}.run("", "Hello").state
			differences = append(differences, (with.UserTime()+with.SystemTime()-without.UserTime()-without.SystemTime()).Seconds()*1e3)
		}
		added = append(added, median(differences))
	}
	return added
}

// defaultPauses gives what a sample adds to a thread under 100 frames, in microseconds, in the order of defaultCost.
// Each profiler samples at every tick, so that its pauses are the longest gaps. For the timers that ride on the
// kernel's tick, the tick's own pause is taken off.
func defaultPauses() []float64 {
	us := pauses(100, 0, profiler{}, jprof("interval=4ms"), asyncProfiler("event=cpu,interval=4ms"), asyncProfiler("event=ctimer,interval=4ms"))
	return []float64{us[1] - us[0], us[1] - us[0], us[2], us[3] - us[0], 0}
}
