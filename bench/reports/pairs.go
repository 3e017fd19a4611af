package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"jprof/internal/diff"
)

var pairCount = flag.Int("pairs", 20, "how many pairs of runs diff judges")

// pairs runs Grow twice as it is and once with a method grown, and compares both with the first run.
func (b bench) pairs() error {
	tool := func(name string) string {
		if home := os.Getenv("JAVA_HOME"); home != "" {
			return filepath.Join(home, "bin", name)
		}
		return name
	}
	if out, err := exec.Command(tool("javac"), "-d", b.dir, "testdata/java/Grow.java").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	methods := []string{"parse", "check", "solve", "write"}
	var alarms, found int
	var samples int64
	for pair := range *pairCount {
		grown := methods[pair%len(methods)]
		var verdicts [3]diff.Diff
		for i, method := range []string{"none", "none", grown} {
			path := filepath.Join(b.dir, fmt.Sprint("run", i))
			if out, err := exec.Command(*jprof, "run", "--interval", "1ms", "-o", path, "--", tool("java"), "-cp", b.dir, "Grow", "1000", method).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			out, err := exec.Command(*jprof, "diff", "--json", filepath.Join(b.dir, "run0"), path).Output()
			if err != nil {
				return err
			}
			if err := json.Unmarshal(out, &verdicts[i]); err != nil {
				return err
			}
		}
		if samples += verdicts[0].Before.Samples; verdicts[1].Flagged > 0 {
			alarms++
		}
		if slices.ContainsFunc(verdicts[2].Rows, func(r diff.Row) bool { return r.Name == "Grow."+grown && r.Growth() > 0 }) {
			found++
		}
	}
	fmt.Printf("diff over %d pairs of runs of %d samples: flagged the unchanged program %d times, found the grown method %d times\n",
		*pairCount, samples/int64(*pairCount), alarms, found)
	return nil
}
