// Command api prints the figures in docs/api.md and those of perf events in docs/events.md. It needs
// make and gradle jmh before it, and JAVA_HOME. Its arguments go to JMH.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

func main() {
	library, err := filepath.Abs("build/lib/libjprof.so")
	if err != nil {
		log.Fatal(err)
	}
	folder, err := os.MkdirTemp("", "jprof-bench-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	java := filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java")
	results := filepath.Join(folder, "results")
	jmh := []string{java, "-cp", "build/jmh:build/jmh/*", "org.openjdk.jmh.Main", "-foe", "true", "-rf", "text", "-rff", results}
	for _, run := range []struct {
		title   string
		command []string
	}{
		{"Without the agent", slices.Concat(jmh, os.Args[1:])},
		{"While the agent records CPU time", slices.Concat(jmh, []string{"-jvmArgsAppend", "-agentpath:" + library + "=file=" + folder + "/profile"}, os.Args[1:])},
		{"While jprof stat counts regions", slices.Concat([]string{"build/bin/jprof", "stat", "-e", "sde:::regions::*", "--"}, jmh, []string{"region"})},
	} {
		said, err := exec.Command(run.command[0], run.command[1:]...).CombinedOutput()
		if err == nil {
			said, err = os.ReadFile(results)
		}
		if fmt.Printf("%s\n%s\n", run.title, said); err != nil {
			fmt.Println(err)
		}
	}
}
