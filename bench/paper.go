package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/diff"
	"jprof/internal/shared/schema"
)

// The comparison of Hofer, Gnedt and Mössenböck, with the signal engine beside their three techniques.
var (
	techniques = []struct {
		name  string
		flags []string
	}{
		{"global safepoints", []string{"--engine=safepoint", "--stacks=global"}},
		{"partial", []string{"--engine=safepoint", "--stacks=jvmti"}},
		{"partial, incremental", []string{"--engine=safepoint", "--stacks=copy"}},
		{"signal", nil},
	}
	intervals    = []string{"10ms", "1ms", "100us"}
	realPrograms = []string{"javac", "H2", "Lucene"}
	idleThreads  = []int{0, 1000}
)

// trial is one technique at one interval on one program.
type trial struct {
	overheads       []float64 // percent
	profiles        []*profile.Profile
	frames, reused  int
	overlap, hotPct float64
}

// trials is indexed by technique and interval.
type trials [4][3]trial

func warm(program string, idle int) *driven {
	const warmUp, window = 12 * time.Second, 400 * time.Millisecond
	d := drive("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:+EnableDynamicAgentLoading",
		"-XX:+IgnoreUnrecognizedVMOptions", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "Program", program, strconv.Itoa(idle), scratch, "java.sql")
	d.workFor(warmUp)
	d.rounds = max(1, int(float64(window)/d.work()))
	return d
}

func (d *driven) profiled(flags ...string) (float64, *profile.Profile) {
	file := filepath.Join(scratch, "window.pb.gz")
	jprofCommand(append([]string{"start", d.pid()}, flags...)...)
	d.work() // a new recording has all code still to decode
	elapsed := d.work()
	jprofCommand("stop", d.pid(), "-o", file)
	return elapsed, must(load.File(file))
}

// measure turns the techniques on and off in one JVM, so that all see the same compiled code, and
// compares each window with the mean of the two unprofiled ones around it.
func measure(program string, idle int) *trials {
	const repeats = 3
	d, results := warm(program, idle), &trials{}
	var references []*profile.Profile
	for range repeats {
		_, p := d.profiled("--interval=100us")
		references = append(references, p)
		before := d.work()
		for i, technique := range techniques {
			for j, interval := range intervals {
				elapsed, p := d.profiled(append(slices.Clone(technique.flags), "--interval="+interval)...)
				after := d.work()
				results[i][j].add(100*(2*elapsed/(before+after)-1), p)
				before = after
			}
		}
	}
	check(d.input.Close())
	check(d.cmd.Wait())
	reference := javaFrames(references)
	for i := range results {
		for j := range results[i] {
			t := &results[i][j]
			similarity := must(diff.Similar(reference, javaFrames(t.profiles), diff.HotThreshold))
			t.overlap, t.hotPct, t.profiles = 100*similarity.Overlap, 100*similarity.HotEdgeCoverage, nil
		}
	}
	return results
}

func (t *trial) add(overhead float64, p *profile.Profile) {
	t.overheads, t.profiles = append(t.overheads, overhead), append(t.profiles, p)
	for _, comment := range p.Comments {
		var frames, stacks, reused int
		if _, err := fmt.Sscanf(comment, "frames: %d in %d stacks, %d of them reused", &frames, &stacks, &reused); err == nil {
			t.frames, t.reused = t.frames+frames, t.reused+reused
		}
	}
}

// javaFrames keeps what every technique can see: the Java frames of the main thread.
func javaFrames(profiles []*profile.Profile) *model.Profile {
	p := must(profile.Merge(profiles))
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		s.Location = slices.DeleteFunc(s.Location, func(l *profile.Location) bool { return l.Mapping != nil && l.Mapping.File != schema.JavaMapping })
		return !s.HasLabel(schema.ThreadLabel, "main") || len(s.Location) == 0
	})
	return must(model.New(p, model.Selection{}))
}

func paperExperiment() {
	unpackModule("java.sql")
	all := make([][]*trials, len(idleThreads))
	for n, idle := range idleThreads {
		for _, program := range realPrograms {
			all[n] = append(all[n], measure(program, idle))
		}
		heading(fmt.Sprintf("With %d idle threads; each cell gives javac / H2 / Lucene, in percent", idle),
			"Technique", "Interval", "Overhead", "Frames reused", "Overlap", "Hot-edge coverage")
		for i, technique := range techniques {
			for j, interval := range intervals {
				cell := func(value func(t *trial) float64) (text string) {
					for _, results := range all[n] {
						text += fmt.Sprintf(" / %.0f", value(&results[i][j]))
					}
					return text[len(" / "):]
				}
				fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", technique.name, interval,
					cell(func(t *trial) float64 { return median(t.overheads) }), cell(func(t *trial) float64 { return 100 * float64(t.reused) / float64(t.frames) }),
					cell(func(t *trial) float64 { return t.overlap }), cell(func(t *trial) float64 { return t.hotPct }))
			}
		}
	}
	fmt.Printf("\nThe plot is in %s.\n", plotOverheads(all))
}
