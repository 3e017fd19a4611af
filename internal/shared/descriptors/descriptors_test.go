package descriptors

import (
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadsWithNoneFreeAndKeepsNoneOpen(t *testing.T) {
	if _, err := os.ReadFile("/proc/self/comm"); err != nil { // starts Go's poller
		t.Fatal(err)
	}
	var pipe [2]int
	var limit unix.Rlimit
	if err := errors.Join(unix.Pipe2(pipe[:], unix.O_NONBLOCK), unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)); err != nil {
		t.Fatal(err)
	}
	// The pipe has taken the lowest free numbers.
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(pipe[1]) + 1, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) }()
	if _, err := os.Open("/proc/self/comm"); !errors.Is(err, unix.EMFILE) {
		t.Fatalf("a plain open gives %v", err)
	}
	for range 3 {
		var content []byte
		if err := Read("/proc/self/comm", func(f *os.File) { content, _ = io.ReadAll(f) }); err != nil || len(content) == 0 {
			t.Fatalf("it read %q: %v", content, err)
		}
	}
	_ = unix.Close(pipe[1])
	if n, err := unix.Read(pipe[0], make([]byte, 1)); n != 0 {
		t.Errorf("the pipe's other end is still open: %v", err)
	}
}
