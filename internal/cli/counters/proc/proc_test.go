package proc

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/testutil/counttest"
)

func TestIO(t *testing.T) {
	counttest.NeedFile(t, "/proc/self/io")
	counts := counttest.During(t, IO(), "io:::*", func(*counters.Session) {
		for range 10 {
			if err := os.WriteFile(os.DevNull, make([]byte, 1<<20), 0); err != nil {
				t.Fatal(err)
			}
		}
	})
	// The runtime writes a few bytes to wake itself.
	if bytes, calls := counttest.Value(t, counts["write-bytes"]), counts["write-calls"].Value; bytes < 10<<20 || bytes > 11<<20 || calls < 10 || calls > 1000 {
		t.Errorf("got %v bytes in %v calls", bytes, calls)
	}
}

func TestMemory(t *testing.T) {
	const size = 64 << 20
	counts := counttest.During(t, Memory(), "mem:::*", func(s *counters.Session) {
		block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
		if err != nil {
			t.Fatal(err)
		}
		s.Read(false)
		_ = unix.Munmap(block)
	})
	if rss, peak := counts["rss"], counts["peak-rss"]; rss.Value == 0 || rss.Value > size || rss.Seen.Peak < size || peak.Value < size {
		t.Errorf("got %+v and %+v", rss, peak)
	}
}

func TestTrafficLeavesTheLoopbackOutOfItsSums(t *testing.T) {
	got := map[string]float64{}
	for _, r := range traffic(procfs.NetDev{"lo": {RxBytes: 1}, "a": {RxBytes: 10, TxDropped: 3}, "b": {RxBytes: 100}}) {
		got[r.Name] = r.Value
	}
	if got["rx-bytes"] != 110 || got["lo:rx-bytes"] != 1 || got["a:tx-dropped"] != 3 {
		t.Errorf("got %v", got)
	}
}

func TestLoad(t *testing.T) {
	folder := t.TempDir()
	err := os.CopyFS(folder, fstest.MapFS{
		"loadavg": {Data: []byte("1.50 0.75 0.25 1/100 5\n")}, "meminfo": {Data: []byte("MemAvailable: 4 kB\n")},
		"stat": {Data: []byte("cpu  100 1 10 1000 7 2 3 5 0 0\n")},
	})
	root, otherErr := procfs.NewFS(folder)
	all, loadErr := load(root)
	var got []float64
	for _, r := range all {
		got = append(got, r.Value)
	}
	if err := errors.Join(err, otherErr, loadErr); err != nil || !slices.Equal(got, []float64{1.5, 0.75, 0.25, 1.16e9, 10.07e9, 0.05e9, 4096}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAProcessEndsBeforeItIsReaped(t *testing.T) {
	child := exec.Command("cat")
	input, err := child.StdinPipe()
	if err = errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Wait() }()
	pid := child.Process.Pid
	if !Alive(pid) || !slices.Contains(Tree(os.Getpid()), pid) {
		t.Errorf("%d is not alive, or not among %v", pid, Tree(os.Getpid()))
	}
	_ = input.Close()
	for errors.Is(unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
	if Alive(pid) {
		t.Error("a zombie is alive")
	}
}
