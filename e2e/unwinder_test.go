package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// checkAgreement reads the verdicts of the library with hooks.
func checkAgreement(t *testing.T, p *jvmtest.Process) {
	t.Helper()
	said := p.Stderr.String()
	t.Logf("%d stacks agree", strings.Count(said, "jprof: agree"))
	if _, difference, differs := strings.Cut(said, "jprof: differ"); differs || strings.Count(said, "jprof: agree") < 20 {
		t.Errorf("%d stacks differ: %.3000s", strings.Count(said, "jprof: differ"), difference)
	}
}

func TestFramesEqualJVMTIs(t *testing.T) {
	for name, args := range map[string][]string{
		"interpreter": {"-Xint", "Demo", "1"},
		"C1":          {"-XX:TieredStopAtLevel=1", "Demo", "1"},
		"C2":          {"-XX:-TieredCompilation", "Demo", "1.5"},
		"mixed":       append(slices.Clone(jvmtest.Mixed), "Calls", "1"),
		"deoptimised": {"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::callee", "Recompiled", "1"},
	} {
		run(t, name, func(t *testing.T) {
			checkAgreement(t, jvmtest.Java{Hook: "oracle", Options: "engine=safepoint,interval=1m", Args: args}.Run(t))
		})
	}
}

func TestIncrementalEqualsFull(t *testing.T) {
	t.Parallel()
	checkAgreement(t, jvmtest.Java{Hook: "full", Options: "interval=250us", Args: []string{"Demo", "1"}}.Run(t))
}

var level = regexp.MustCompile(`^Calls.*\.level(\d)`)

// possible reports whether the levels of Calls count up from 1, without a gap.
func possible(s jvmtest.Stack) bool {
	next := byte('1')
	for _, f := range s.Functions {
		if match := level.FindStringSubmatch(f); match != nil {
			if match[1][0] != next {
				return false
			}
			next++
		}
	}
	return true
}

func TestBetweenFrames(t *testing.T) {
	for name, flags := range collectors(t) {
		run(t, name, func(t *testing.T) {
			stacks := jvmtest.Java{Options: "interval=100us", Args: slices.Concat(flags, jvmtest.Mixed, []string{"Calls", "1.2"})}.Run(t).Stacks().On("main")
			atLeast(t, 99.5, stacks, "are whole", whole)
			atLeast(t, 99.9, stacks.Where(whole), "are possible", possible)
		})
	}
}

func TestFramesThatAreBeingDeoptimised(t *testing.T) {
	t.Parallel()
	args := slices.Concat(jvmtest.Mixed, []string{"-XX:-OmitStackTraceInFastThrow", "-XX:-TieredCompilation", "-Xbatch", "Traps", "1.2"})
	stacks := jvmtest.Java{Options: "interval=100us", Args: args}.Run(t).Stacks().On("main")
	atLeast(t, 99, stacks.With("Deoptimization::unpack_frames"), "have their callers", has("Traps.main"))
	impossible := regexp.MustCompile(`Traps.\w+A .*Traps.\w+B\b|Traps.\w+B .*Traps.\w+A\b`)
	atLeast(t, 100, stacks, "are possible", func(s jvmtest.Stack) bool { return !impossible.MatchString(strings.Join(s.Functions, " ")) })
	atLeast(t, 99.5, stacks, "lack only the frames that are being replaced", func(s jvmtest.Stack) bool {
		return whole(s) || s.Has("Traps.main", schema.Unresolved("deoptimising method"))
	})
}

func TestLoopOnItsWayToASafepoint(t *testing.T) {
	stacks := jvmtest.Java{Options: "interval=100us", Args: slices.Concat(jvmtest.Mixed, []string{"-Xbatch", "Polls", "5000"})}.Run(t).Stacks()
	atLeast(t, 90, stacks.On("main").With("SafepointBlob"), "have the loop's frame", has("Polls.viaInterpreted", "Polls.loop", "SafepointBlob"))
}

func TestIntrinsicsThatMoveTheStackPointer(t *testing.T) {
	t.Parallel()
	stacks := jvmtest.Java{Options: "interval=250us", Args: slices.Concat(jvmtest.Mixed, []string{"-Xbatch", "Intrinsics", "0.6"})}.Run(t).Stacks()
	atLeast(t, 99, stacks.With("Intrinsics.level3").Where(whole), "have each caller", has("Intrinsics.main", "Intrinsics.level1", "Intrinsics.level2", "Intrinsics.level3"))
}

func TestLeafCallWithoutAnchor(t *testing.T) {
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		stacks := shares(jvmtest.Java{Options: "interval=1ms", Privilege: privilege}, "clock", "1").Run(t).Stacks().On("main")
		atLeast(t, 99, stacks.Where(func(s jvmtest.Stack) bool { return s.Has("os::javaTimeNanos") && !s.Has("Work.report") }), "in the clock have their Java callers",
			has("Shares.main", "Shares.first", "Shares.until", "Work.before", "os::javaTimeNanos"))
	})
}

func TestDeepStacks(t *testing.T) {
	for name, flag := range map[string]string{"interpreted": "-XX:CompileCommand=exclude,Deep::descend", "compiled": "-XX:CompileCommand=dontinline,Deep::*"} {
		run(t, name, func(t *testing.T) {
			stacks := jvmtest.Java{Options: "interval=2ms", Args: []string{flag, "Deep", "8192", "0.6"}}.Run(t).Stacks().With("Deep.leaf")
			atLeast(t, 100, stacks, "have all 8,192 frames", has(append([]string{"Deep.root"}, slices.Repeat([]string{"Deep.descend"}, 8192)...)...))
		})
	}
	for name, depth := range map[string]string{"too many frames": "20000", "too many bytes": "200000"} {
		run(t, name, func(t *testing.T) {
			stacks := jvmtest.Java{Args: []string{"-XX:CompileCommand=dontinline,Deep::*", "Deep", depth, "0.5"}}.Run(t).Stacks().With("Deep.leaf")
			atLeast(t, 100, stacks, "are marked", func(s jvmtest.Stack) bool { return s.Functions[0] == schema.Truncated })
		})
	}
}

func TestVirtualThreads(t *testing.T) {
	jvmtest.Use(t).Since(t, 21)
	runs := map[string]jvmtest.Java{
		"interpreted":    {Args: []string{"-XX:CompileCommand=exclude,Virtual::descend"}},
		"perf forbidden": {Privilege: jvmtest.Contained},
		"safepoints":     {Options: ",engine=safepoint"},
	}
	for name, flags := range collectors(t) {
		runs[name] = jvmtest.Java{Args: flags}
	}
	for name, java := range runs {
		run(t, name, func(t *testing.T) {
			java.Options, java.Args = "interval=1ms"+java.Options, append(java.Args, "-Xmx64m", "Virtual", "150", "1", "gc")
			stacks := java.Run(t).Stacks().With("Virtual.compute")
			atLeast(t, 99, stacks, "keep their caller", has(append([]string{"Virtual.caller"}, slices.Repeat([]string{"Virtual.descend"}, 150)...)...))
			atLeast(t, 99, stacks, "have the thread's name", func(s jvmtest.Stack) bool {
				return strings.HasPrefix(s.Thread, "request-") && s.Kind == schema.VirtualThread
			})
		})
	}
}

var churned = regexp.MustCompile(`^Churn.*(?:via|_)([AB])`)

// consistent reports whether the frames of Churn all belong to one copy, in an order that it can call them.
func consistent(s jvmtest.Stack) bool {
	var got []string
	copyName := ""
	for _, f := range s.Functions {
		if match := churned.FindStringSubmatch(f); match != nil && !strings.HasSuffix(f, "<init>") {
			got, copyName = append(got, f), match[1]
		}
	}
	task := "Churn$Task_" + copyName
	want := []string{"Churn.via" + copyName, task + ".run", task + ".outer_" + copyName, task + ".inner_" + copyName}
	for _, f := range got {
		i := slices.Index(want, f)
		if i < 0 || i > 0 && !s.Broken() {
			return false
		}
		want = want[i+1:]
	}
	return true
}

func TestUnloading(t *testing.T) {
	for name, flags := range collectors(t) {
		t.Run(name, func(t *testing.T) { // alone: the agent needs a core while the collection runs
			args := slices.Concat(flags, []string{"-Xmx64m", "-XX:ReservedCodeCacheSize=4m", "Churn", "unload", "3"})
			stacks := jvmtest.Java{Options: "interval=1ms", Args: args}.Run(t).Stacks().On("main")
			atLeast(t, 100, stacks, "are possible", consistent)
			atLeast(t, 95, stacks, "name their methods", whole)
		})
	}
}

// The VM frees compiled code without unloading a class, and up to JDK 19 without a collection.
func TestCodeThatIsFreedBeforeItsSamplesAreRead(t *testing.T) {
	t.Parallel()
	args := []string{
		"-XX:+IgnoreUnrecognizedVMOptions", "-XX:SweeperThreshold=0.001", "-XX:ReservedCodeCacheSize=4m", "-Xbatch", "-XX:-TieredCompilation",
		"-XX:CompileThreshold=200", "-XX:-UseOnStackReplacement", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Swept::via*", "Swept", "1.5",
	}
	stacks := jvmtest.Java{Hook: "late", Options: "interval=1ms", Args: args}.Run(t).Stacks().On("main")
	atLeast(t, 100, stacks, "are possible", func(s jvmtest.Stack) bool {
		return !s.Has("Swept.viaA", "Swept.leafB") && !s.Has("Swept.viaB", "Swept.leafA")
	})
}

func TestRedefinition(t *testing.T) {
	jar := agentJar(t, "Churn")
	for _, mode := range []string{"-Xint", "-Xmixed"} {
		run(t, mode, func(t *testing.T) {
			stacks := jvmtest.Java{Options: "interval=1ms", Args: []string{mode, "-javaagent:" + jar, "Churn", "redefine", "1.5"}}.Run(t).Stacks().On("main")
			atLeast(t, 100, stacks, "are possible", consistent)
			// The VM frees a replaced method at once and unannounced, so samples from just before are marked.
			atLeast(t, 50, stacks, "name their methods", whole)
		})
	}
}

// agentJar makes a class on the class path a Java agent.
func agentJar(t *testing.T, class string) string {
	t.Helper()
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, _ := archive.Create("META-INF/MANIFEST.MF")
	fmt.Fprintf(manifest, "Premain-Class: %s\nCan-Redefine-Classes: true\n", class)
	path := filepath.Join(jvmtest.Use(t).Built, fmt.Sprint(rand.Uint64(), ".jar"))
	if err := errors.Join(archive.Close(), os.WriteFile(path, jar.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}
