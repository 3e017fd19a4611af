// Package tasks asks the kernel about this process's threads.
package tasks

import (
	"bytes"
	"os"
	"strconv"
	"strings"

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

// Switches is how often a thread has got a core, or 0 if that is unknown.
func Switches(id int) int {
	var buffer [80]byte // its time on a core, its time waiting for one, and this
	text := bytes.TrimSpace(read(id, "/schedstat", buffer[:]))
	count, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return count
}

// read does without os.File, which would register each file with Go's poller.
func read(id int, file string, buffer []byte) []byte {
	fd, err := unix.Open(folder+strconv.Itoa(id)+file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	n, _ := unix.Read(fd, buffer)
	_ = unix.Close(fd)
	return buffer[:max(n, 0)]
}
