package perf

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
	"jprof/internal/testutil/counttest"
)

var host = Component{perfevent.Host()}

// onNewThread runs work on a thread that ends afterwards.
func onNewThread(work func()) {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		work()
		close(done)
	}()
	<-done
}

func TestALiveProcessKeepsTheCountsOfThreadsThatHaveEnded(t *testing.T) {
	counttest.NeedPerf(t, "page-faults", "minor-faults")
	const threads, pages = 100, 200
	counts := counttest.During(t, host, "Faults,page-faults,min*", func(*counters.Session) {
		for range threads {
			onNewThread(func() {
				block, err := unix.Mmap(-1, 0, pages*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
				if err != nil {
					panic(err)
				}
				_ = unix.Madvise(block, unix.MADV_NOHUGEPAGE)
				for i := range pages {
					block[i*os.Getpagesize()] = 1
				}
				_ = unix.Munmap(block)
			})
		}
	})
	for _, name := range []string{"page-faults", "minor-faults"} {
		if got := counttest.Value(t, counts[name]); got < threads*pages || got > 1.1*threads*pages || len(counts) != 2 {
			t.Errorf("got %+v, want %d", counts, threads*pages)
		}
	}
}

// More events than any processor has counters must take turns, and still agree.
func TestRealMultiplexing(t *testing.T) {
	const copies = 40
	counttest.NeedPerf(t, "instructions")
	var names []string
	for range copies {
		names = append(names, "instructions:u")
	}
	set, err := host.Open(names, &counters.Target{PID: os.Getpid()})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	set.Start(os.Getpid())
	sum := 0.0
	for i := range 500_000_000 {
		sum += float64(i)
	}
	var scaled []float64
	for _, r := range set.Read(true) {
		if r.Err != nil || r.Running == 0 || r.Running >= r.Enabled {
			t.Fatalf("the counters did not take turns: %+v", r)
		}
		scaled = append(scaled, r.Value*float64(r.Enabled)/float64(r.Running))
	}
	if least, most := slices.Min(scaled), slices.Max(scaled); most > 2*least || least < 500e6 || sum == 0 {
		t.Errorf("the estimates are %v", scaled)
	}
}

func TestEveryListedEventCountsOrSaysWhy(t *testing.T) {
	counts := counttest.During(t, host, "*", func(*counters.Session) {})
	for _, e := range host.List(0) {
		if count, ok := counts[e.Name]; ok && (e.Err == nil) != (count.Err == nil) && !strings.HasPrefix(fmt.Sprint(count.Err), "not counted") {
			t.Errorf("%s is listed with %v, and counted with %v", e.Name, e.Err, count.Err)
		}
	}
	if !host.HasPMU() {
		if count := counts["cycles"]; count.Err == nil {
			t.Errorf("without a PMU, cycles are %v", count.Value)
		}
	}
}
