// Package proc has the components that read /proc: a process's input and output, its network, its memory,
// and the machine's load.
package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
)

// Threads lists a process's threads in order, or none if it has ended.
func Threads(pid int) []int {
	folder, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(0) // it fails if the process ends meanwhile
	return slices.Sorted(slices.Values(numbers(names)))
}

// ThreadName is the first 15 bytes of a thread's name, or "" if it has ended.
func ThreadName(pid, thread int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", pid, thread))
	return strings.TrimSuffix(string(name), "\n")
}

// Tree lists a process and its living descendants, each after its parent.
func Tree(root int) []int {
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		for _, thread := range Threads(tree[i]) {
			children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", tree[i], thread))
			tree = append(tree, numbers(strings.Fields(string(children)))...)
		}
	}
	return tree
}

// scope gives the processes of a target. Those of a command include its descendants.
func scope(target *counters.Target, pid int) []int {
	if target.PID == 0 {
		return Tree(pid)
	}
	return []int{pid}
}

func numbers(words []string) (all []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			all = append(all, n)
		}
	}
	return all
}

func explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH):
		return counters.ErrEnded
	case errors.Is(err, fs.ErrPermission):
		return errors.New("forbidden: the process is another user's, or has privileges of its own; run as its user, or as root")
	}
	return err
}

// readings pairs events with their values.
func readings[N uint64 | float64](events []counters.Event, values ...N) []counters.Reading {
	all := make([]counters.Reading, len(values))
	for i, v := range values {
		all[i] = counters.Reading{Event: events[i], Value: float64(v)}
	}
	return all
}

// Alive reports whether a process has not ended. Its first thread may have.
func Alive(pid int) bool {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := p.Stat()
	const exiting = 0x4 // PF_EXITING
	return err == nil && (stat.Flags&exiting == 0 || stat.NumThreads > 1)
}
