// Command bench measures the agent, beside async-profiler where that can do the same. make bench runs
// it from the top of the repository, with JAVA_HOME set, and it prints Markdown tables. Its arguments
// name the parts to run.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/stat"

	"jprof/internal/testutil/jvmtest"
)

var parts = map[string]func(){
	"idle": idleCost, "defaults": defaultCost, "steady": steadyCost, "service": serviceCost, "startup": startupCost,
	"pause": signalPauses, "stacks": brokenStacks, "events": eventCosts, "scale": scaling, "handshakes": safepointPauses, "safepoints": paperExperiment,
}

var (
	library  = must(filepath.Abs("build/lib/libjprof.so"))
	peer     = must(filepath.Abs("build/peer/libasyncProfiler.so"))
	floor    = must(filepath.Abs("build/bench/libfloor.so"))
	programs = must(filepath.Abs("build/programs"))
	scratch  = must(filepath.Abs("build/bench"))
	jdk      = os.Getenv("JAVA_HOME")
)

func main() {
	jvmtest.ConfineIfAsked()
	log.SetFlags(0)
	unix.Umask(0) // some JVMs run as another user
	check(os.MkdirAll(scratch, 0o777))
	check(os.Chmod(scratch, 0o777))
	fmt.Printf("%s\n", strings.Split(string(must(exec.Command(filepath.Join(jdk, "bin", "java"), "-version").CombinedOutput())), "\n")[1])
	for _, name := range os.Args[1:] {
		if parts[name] == nil {
			log.Fatalf("there is no part %q", name)
		}
		parts[name]()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func heading(title string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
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

func lines(text []byte) []string { return strings.Split(string(text), "\n") }
