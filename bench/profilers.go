package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// profiler is one side of a comparison. The zero value is no profiler.
type profiler struct {
	flag       string // with %s for the output file
	read       func(file string) jvmtest.Stacks
	hasThreads bool
	privilege  jvmtest.Privilege
}

func jprof(options string) profiler {
	return profiler{flag: "-agentpath:" + library + "=file=%s," + options, hasThreads: true, read: func(file string) jvmtest.Stacks {
		return jvmtest.StacksOf(must(load.File(file)))
	}}
}

// asyncProfiler's stacks have only a count of samples.
func asyncProfiler(options string) profiler {
	return profiler{flag: "-agentpath:" + peer + "=start,quiet,collapsed,threads,dot,file=%s," + options, read: func(file string) (stacks jvmtest.Stacks) {
		for line := range strings.Lines(string(must(os.ReadFile(file)))) {
			end := strings.LastIndexByte(line, ' ')
			frames := strings.Split(line[:end], ";")
			count := must(strconv.ParseFloat(strings.TrimSpace(line[end:]), 64))
			stacks = append(stacks, jvmtest.Stack{Thread: frames[0][1:], Functions: frames[1:], Values: map[string]float64{schema.Samples: count}})
		}
		return stacks
	}}
}

// flightRecorder has its default settings.
func flightRecorder() profiler {
	return profiler{flag: "-XX:StartFlightRecording:filename=%s.jfr", hasThreads: true}
}

// contained runs the JVM as an ordinary user to whom perf is forbidden.
func (p profiler) contained() profiler {
	p.privilege = jvmtest.Contained
	return p
}

// java makes the command of a JVM with the profiler.
func (p profiler) java(file string, args ...string) *exec.Cmd {
	command := []string{filepath.Join(jdk, "bin", "java"), "-Djava.util.logging.config.file=/dev/null", "-cp", programs + "/classes:" + programs + "/lib/*"}
	if p.flag != "" {
		_ = os.Remove(file) // it may be another user's
		command = append(command, strings.ReplaceAll(p.flag, "%s", file), "-Xlog:jfr+startup=off")
	}
	command = must(p.privilege.Wrap(append(command, args...)))
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = scratch
	return cmd
}

func jprofCommand(args ...string) {
	if said, err := exec.Command("build/bin/jprof", args...).CombinedOutput(); err != nil {
		check(fmt.Errorf("jprof %v: %w\n%s", args, err, said))
	}
}

// outcome is a finished run of a JVM.
type outcome struct {
	stdout string
	stacks jvmtest.Stacks
	state  *os.ProcessState
}

func (p profiler) run(input string, args ...string) outcome {
	file := filepath.Join(scratch, "output")
	var stderr bytes.Buffer
	cmd := p.java(file, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%v: %w\n%.2000s%.2000s", cmd, err, stdout, &stderr))
	}
	o := outcome{stdout: string(stdout), state: cmd.ProcessState}
	if p.read != nil {
		o.stacks = p.read(file)
	}
	return o
}
