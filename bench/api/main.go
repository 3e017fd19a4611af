// Command api prints the figures in docs/api.md, and those of perf events in docs/events.md. It needs
// make and gradle jmh before it, and JAVA_HOME. The argument "perf" picks the second part; any others go
// to JMH, and pick the first.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func tool(name string) string { return filepath.Join(os.Getenv("JAVA_HOME"), "bin", name) }

func run(args []string) error {
	library, err := filepath.Abs("build/lib/libjprof.so")
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "jprof-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	switch {
	case len(args) == 0:
		return errors.Join(costs(library, folder, nil), overflows(library, folder))
	case args[0] == "perf":
		return overflows(library, folder)
	}
	return costs(library, folder, args)
}

func costs(library, folder string, args []string) error {
	results := filepath.Join(folder, "results")
	jmh := []string{tool("java"), "-cp", "build/jmh:build/jmh/*", "org.openjdk.jmh.Main", "-foe", "true", "-rf", "text", "-rff", results}
	for _, run := range []struct {
		title   string
		command []string
	}{
		{"Without the agent", slices.Concat(jmh, args)},
		{"While the agent records CPU time", slices.Concat(jmh, []string{"-jvmArgsAppend", "-agentpath:" + library + "=file=" + folder + "/profile"}, args)},
		{"While jprof stat counts regions", slices.Concat([]string{"build/bin/jprof", "stat", "-e", "sde:::regions::*", "--"}, jmh, []string{"region"})},
	} {
		if said, err := exec.Command(run.command[0], run.command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, said)
		}
		table, err := os.ReadFile(results)
		if err != nil {
			return err
		}
		fmt.Printf("%s\n%s\n", run.title, table)
	}
	return nil
}
