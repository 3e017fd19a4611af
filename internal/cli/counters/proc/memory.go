package proc

import (
	"time"

	"github.com/prometheus/procfs"

	"jprof/internal/cli/counters"
)

var memoryEvents = []counters.Event{
	{Name: "rss", Unit: "bytes", Instant: true, Description: "resident memory"},
	{Name: "rss-anon", Unit: "bytes", Instant: true, Description: "resident memory that no file backs: heaps and stacks"},
	{Name: "peak-rss", Unit: "bytes", Instant: true, Description: "the most that any one of the processes has had resident since it began"},
	{Name: "swap", Unit: "bytes", Instant: true, Description: "memory that is swapped out"},
	{Name: "virtual", Unit: "bytes", Instant: true, Description: "address space"},
}

// Memory gives the memory of a target's processes.
func Memory() counters.Component {
	return counters.Polled{Prefix: "mem", Period: 100 * time.Millisecond, Usual: memoryEvents, Source: func(target *counters.Target) (counters.Source, error) {
		var peak uint64
		return counters.PollFunc(func(pid int) ([]counters.Reading, error) {
			var rss, anon, swap, virtual uint64
			for _, pid := range scope(target, pid) {
				// A process that has ended adds nothing.
				if p, err := procfs.NewProc(pid); err == nil {
					s, _ := p.NewStatus()
					rss, anon, peak, swap, virtual = rss+s.VmRSS, anon+s.RssAnon, max(peak, s.VmHWM), swap+s.VmSwap, virtual+s.VmSize
				}
			}
			if virtual == 0 {
				return nil, counters.ErrEnded
			}
			return readings(memoryEvents, rss, anon, peak, swap, virtual), nil
		}), nil
	}}
}
