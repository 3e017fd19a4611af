package stacktrace_test

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/shim"
	"jprof/internal/testutil/replay"
	"jprof/internal/unwind/memory"
	"jprof/stacktrace"
)

// benchmarked gives the samples in the file $JPROF_SAMPLES, which JPROF_TEST=saveall=FILE has a JVM write,
// or else those of a test program. Their memory is mapped at its own addresses, and read as the agent does.
func benchmarked(b *testing.B) *replay.Saved {
	b.Helper()
	var s *replay.Saved
	if path := os.Getenv("JPROF_SAMPLES"); path == "" {
		s = saved(b)["mixed"]
	} else if data, err := os.ReadFile(path); err != nil {
		b.Fatal(err)
	} else if s, err = replay.Read(bytes.NewReader(data)); err != nil {
		b.Fatal(err)
	}
	size, mapped := uintptr(os.Getpagesize()), map[uintptr]bool{}
	for line, content := range s.Image {
		if page := uintptr(line*memory.LineSize) &^ (size - 1); !mapped[page] {
			const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED_NOREPLACE
			if at, _, _ := unix.Syscall6(unix.SYS_MMAP, page, size, unix.PROT_READ|unix.PROT_WRITE, flags, ^uintptr(0), 0); at != page {
				b.Fatalf("%#x is in use; try again", page)
			}
			mapped[page] = true
			b.Cleanup(func() { _, _, _ = unix.Syscall(unix.SYS_MUNMAP, page, size, 0) })
		}
		if err := (shim.Memory{}).Write(line*memory.LineSize, content[:]); err != nil {
			b.Fatal(err)
		}
	}
	return s
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

// BenchmarkReplay measures the CPU time of a sample, when its code is new to the unwinder and when it is
// known. With cold caches, the program's work between two batches is played by a pass over 128 MiB.
func BenchmarkReplay(b *testing.B) {
	const batch = 100
	s, other := benchmarked(b), make([]byte, 128<<20)
	pass := func(unwinder *replay.Unwinder, cold bool) (spent time.Duration) {
		previous := make([]stacktrace.History, slices.Max(s.Threads)+1)
		for first := 0; first < len(s.Samples); first += batch {
			for i := 0; cold && i < len(other); i += memory.LineSize {
				other[i]++
			}
			start := threadCPU()
			unwinder.NextRound()
			for i := first; i < min(first+batch, len(s.Samples)); i++ {
				unwinder.Unwind(&s.Samples[i], &previous[s.Threads[i]])
			}
			spent += threadCPU() - start
		}
		return spent
	}
	for _, mode := range []struct {
		name        string
		known, cold bool
	}{{"new/cold", false, true}, {"new/warm", false, false}, {"known/cold", true, true}, {"known/warm", true, false}} {
		b.Run(mode.name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			b.ReportAllocs()
			var spent []time.Duration
			unwinder := open(b, s, shim.Memory{})
			pass(unwinder, false)
			for b.Loop() {
				if !mode.known {
					b.StopTimer()
					unwinder = open(b, s, shim.Memory{})
					b.StartTimer()
				}
				spent = append(spent, pass(unwinder, mode.cold))
			}
			slices.Sort(spent)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent[len(spent)/2])/float64(len(s.Samples)), "ns/sample")
		})
	}
}
