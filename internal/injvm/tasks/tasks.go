// Package tasks asks the kernel about this process's threads.
package tasks

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const folder = "/proc/self/task/"

// Count is the number of threads. It costs the same however many there are.
func Count() int {
	var stat unix.Stat_t
	if unix.Stat(folder, &stat) != nil {
		return 0
	}
	return int(stat.Nlink) - 2
}

// List gives the ids of all threads.
func List() ([]int, error) {
	entries, err := os.ReadDir(folder)
	ids := make([]int, 0, len(entries))
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Name is the first 15 bytes of a thread's name, or "" if it is gone.
func Name(id int) string {
	var buffer [32]byte
	return strings.ToValidUTF8(strings.TrimSuffix(string(read(id, "/comm", buffer[:])), "\n"), "")
}

// Runnable reports whether a thread is on a core or waiting for one.
func Runnable(id int) bool {
	var buffer [48]byte // the id, the name in brackets, the state, and then only numbers
	stat := read(id, "/stat", buffer[:])
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R"))
}

// Switches is how often a thread has got a core, or 0 if that is unknown.
func Switches(id int) int {
	var buffer [80]byte // its time on a core, its time waiting for one, and this
	text := bytes.TrimSpace(read(id, "/schedstat", buffer[:]))
	count, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return count
}

// Displaced returns a test of whether a thread lost its core to the caller, which has run since woke.
// Others may want a core too, but they wait where they were woken or where they woke another, which is
// not where their time goes. The scheduler stamps both threads of a switch with the same time. Where
// no stamps can be read, every thread passes.
func Displaced(woke time.Time) func(id int) bool {
	const waking = 10 * time.Microsecond
	own := stamp(unix.Gettid()) // it moves on whenever the caller's time is counted
	window := time.Since(woke) + waking
	return func(id int) bool {
		later := own - stamp(id)
		return later >= 0 && later <= window
	}
}

// stamp is when a thread last began or ceased to run, on its core's clock, or 0.
func stamp(id int) time.Duration {
	var buffer [256]byte
	_, rest, _ := bytes.Cut(read(id, "/sched", buffer[:]), []byte("\nse.exec_start"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	milliseconds, _ := time.ParseDuration(string(bytes.TrimLeft(line, " :")) + "ms")
	return milliseconds
}

// read is on the path of a sample, so it does without os.File and its allocations.
func read(id int, file string, buffer []byte) []byte {
	fd, err := unix.Open(folder+strconv.Itoa(id)+file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	n, _ := unix.Read(fd, buffer)
	_ = unix.Close(fd)
	return buffer[:max(n, 0)]
}
