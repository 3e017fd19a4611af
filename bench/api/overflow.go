package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/google/pprof/profile"

	"jprof/internal/testutil/jvmtest"
)

var truth = regexp.MustCompile(`(?m)^truth (\S+) (\d+)$`)

// overflows runs testdata/java/Faults.java with and without the agent, in turns.
func overflows(library, folder string) error {
	const rounds = 9
	if said, err := exec.Command(tool("javac"), "-d", folder, "testdata/java/Faults.java", "testdata/java/Work.java").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, said)
	}
	figures := map[string][]float64{}
	add := func(name string, value float64) { figures[name] = append(figures[name], value) }
	agent := "-agentpath:" + library + "=events=page-faults+context-switches,file=faults"
	for range rounds {
		for _, run := range [][3]string{{"plain", "-Xshare:auto", "long"}, {"sampled", agent, "long"}, {"sampled", agent, "threads"}} {
			java := exec.Command(tool("java"), run[1], "-cp", folder, "Faults", run[2])
			java.Dir, java.Stderr = folder, os.Stderr
			said, err := java.Output()
			if err != nil {
				return err
			}
			truths := map[string]float64{}
			for _, match := range truth.FindAllStringSubmatch(string(said), -1) {
				truths[match[1]], _ = strconv.ParseFloat(match[2], 64)
			}
			if run[2] == "long" {
				add("ms of CPU for 50,000 faults, "+run[0], truths["touching"]/1e6)
				add("ms of CPU for 2,000 parks, "+run[0], truths["parking"]/1e6)
			}
			if run[1] != agent {
				continue
			}
			data, _ := os.ReadFile(filepath.Join(folder, "faults")) // without it, there is nothing to parse
			p, err := profile.ParseData(data)
			if err != nil {
				return err
			}
			stacks := jvmtest.StacksOf(p)
			add("charge for 50,000 faults, "+run[2], stacks.With("Faults.touch").Sum("page_faults"))
			if run[2] == "long" {
				add("charge for 25,000 faults in one call", stacks.With("Faults.inKernel").Sum("page_faults"))
				add("percent of the parks' switches", 100*stacks.With("Faults.switches").Sum("context_switches")/truths["switches"])
			}
		}
	}
	fmt.Println("Perf events: least, median and greatest")
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		all := slices.Sorted(slices.Values(figures[name]))
		fmt.Printf("%-40s %9.1f %9.1f %9.1f\n", name, all[0], all[len(all)/2], all[len(all)-1])
	}
	return nil
}
