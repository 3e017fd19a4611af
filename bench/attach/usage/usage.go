// Package usage reads what a JVM and the agent in it hold, from outside.
package usage

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is a reading.
type Usage struct {
	Threads, AgentThreads int
	Descriptors, Mappings int
	Timers                int // perf events and POSIX timers
	Memory                int // anonymous and resident, in bytes
	AgentCPU              time.Duration
}

// Of reads a process.
func Of(pid int) (Usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, err
	}
	status, statusErr := proc.NewStatus()
	descriptors, descriptorsErr := proc.FileDescriptorsLen()
	mappings, mappingsErr := proc.ProcMaps()
	threads, threadsErr := procfs.AllThreads(pid)
	timers, _ := os.ReadFile(fmt.Sprintf("/proc/%d/timers", pid)) // not every kernel has it
	u := Usage{
		Threads: len(threads), Descriptors: descriptors, Mappings: len(mappings), Memory: int(status.RssAnon),
		Timers: strings.Count(string(timers), "ID:"),
	}
	for _, m := range mappings {
		if strings.Contains(m.Pathname, "perf_event") {
			u.Timers++
		}
	}
	for _, t := range threads {
		if name, _ := t.Comm(); name == "jprof" {
			stat, _ := t.Schedstat()
			u.AgentThreads, u.AgentCPU = u.AgentThreads+1, u.AgentCPU+time.Duration(stat.RunningNanoseconds)
		}
	}
	return u, errors.Join(statusErr, descriptorsErr, mappingsErr, threadsErr)
}
