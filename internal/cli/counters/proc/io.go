package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"jprof/internal/cli/counters"
)

// These are in the order of /proc/PID/io.
var ioEvents = []counters.Event{
	{Name: "read-bytes", Unit: "bytes", Description: "read with system calls, from files, pipes and sockets; not with recv"},
	{Name: "write-bytes", Unit: "bytes", Description: "written with system calls, to files, pipes and sockets; not with send"},
	{Name: "read-calls", Description: "calls that read"},
	{Name: "write-calls", Description: "calls that write"},
	{Name: "disk-read-bytes", Unit: "bytes", Description: "fetched from storage"},
	{Name: "disk-write-bytes", Unit: "bytes", Description: "sent to storage, or waiting in the page cache to be"},
	{Name: "disk-cancelled-bytes", Unit: "bytes", Description: "written, and deleted before they reached storage"},
}

type ioCounts [7]uint64

// IO counts what processes read and write.
func IO() counters.Component {
	return counters.Polled{Prefix: "io", Period: 100 * time.Millisecond, Usual: ioEvents, Source: func(target *counters.Target) (counters.Source, error) {
		if _, err := os.Stat("/proc/self/io"); errors.Is(err, fs.ErrNotExist) {
			return counters.PollFunc(func(int) ([]counters.Reading, error) {
				return nil, errors.New("missing: this kernel is built without CONFIG_TASK_IO_ACCOUNTING")
			}), nil
		}
		return &ioSource{target: target}, nil
	}}
}

type ioSource struct {
	target *counters.Target
	file   *os.File // only root can open it once the process has ended, but its user can still read it
	most   ioCounts
}

func (s *ioSource) Poll(pid int) (all []counters.Reading, err error) {
	if s.file == nil {
		if s.file, err = os.Open(fmt.Sprintf("/proc/%d/io", pid)); err != nil {
			return nil, explainIO(pid, err)
		}
	}
	// The kernel adds a child's counts to the parent that reaps it. Parents are read first, so a
	// child that ends meanwhile is missed until the next poll, and never counted twice.
	sum, err := parseIO(io.NewSectionReader(s.file, 0, 1<<10))
	if err != nil {
		return nil, explainIO(pid, err)
	}
	for _, child := range scope(s.target, pid)[1:] {
		counts, _ := readIO(fmt.Sprintf("/proc/%d/io", child))
		for i, n := range counts {
			sum[i] += n
		}
	}
	for i, n := range sum {
		s.most[i] = max(s.most[i], n)
	}
	all = readings(ioEvents, s.most[:]...)
	// A thread's counts vanish when it ends, so at a command's end all of them would be out of date.
	if s.target.ByThread && (s.target.PID != 0 || s.target.Periodic) {
		for _, pid := range scope(s.target, pid) {
			all = append(all, threadsIO(pid)...)
		}
	}
	return all, nil
}

func threadsIO(pid int) (all []counters.Reading) {
	for _, id := range Threads(pid) {
		thread := counters.Thread{ID: id, Name: ThreadName(pid, id)}
		if counts, err := readIO(fmt.Sprintf("/proc/%d/task/%d/io", pid, id)); err == nil && thread.Name != "" {
			for _, r := range readings(ioEvents, counts[:]...) {
				r.Thread = thread
				all = append(all, r)
			}
		}
	}
	return all
}

// explainIO tells an ended process from a forbidden one: the kernel refuses both alike.
func explainIO(pid int, err error) error {
	if !Alive(pid) {
		return counters.ErrEnded
	}
	return explain(err)
}

func (s *ioSource) Close() { _ = s.file.Close() }

func readIO(path string) (ioCounts, error) {
	file, err := os.Open(path)
	if err != nil {
		return ioCounts{}, err
	}
	defer func() { _ = file.Close() }()
	return parseIO(file)
}

func parseIO(file io.Reader) (c ioCounts, err error) {
	text, err := io.ReadAll(file)
	if err == nil {
		_, err = fmt.Sscanf(string(text), "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d\nread_bytes: %d\nwrite_bytes: %d\ncancelled_write_bytes: %d",
			&c[0], &c[1], &c[2], &c[3], &c[4], &c[5], &c[6])
	}
	return c, err
}
