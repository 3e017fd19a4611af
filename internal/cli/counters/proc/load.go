package proc

import (
	"errors"
	"math"
	"time"

	"github.com/prometheus/procfs"

	"jprof/internal/cli/counters"
)

var loadEvents = []counters.Event{
	{Name: "1m", Instant: true, Description: "the load average over a minute"},
	{Name: "5m", Instant: true, Description: "the load average over 5 minutes"},
	{Name: "15m", Instant: true, Description: "the load average over 15 minutes"},
	{Name: "busy-time", Unit: "ns", Description: "time that the cores worked, in steps of 10 ms"},
	{Name: "idle-time", Unit: "ns", Description: "time that the cores were idle"},
	{Name: "steal-time", Unit: "ns", Description: "time that the hypervisor gave the cores to others"},
	{Name: "available-memory", Unit: "bytes", Instant: true, Description: "memory that can be had without swapping"},
}

// Load says how busy the whole machine is.
func Load() counters.Component {
	return counters.Polled{Prefix: "load", Period: time.Second, Usual: loadEvents, Source: func(*counters.Target) (counters.Source, error) {
		root, err := procfs.NewDefaultFS()
		return counters.PollFunc(func(int) ([]counters.Reading, error) { return load(root) }), err
	}}
}

func load(root procfs.FS) ([]counters.Reading, error) {
	average, averageErr := root.LoadAvg()
	stat, statErr := root.Stat()
	memory, memoryErr := root.Meminfo()
	if err := errors.Join(averageErr, statErr, memoryErr); err != nil {
		return nil, err
	}
	ns := func(seconds float64) float64 { return math.Round(seconds*1e3) * 1e6 }
	cpu := stat.CPUTotal
	values := []float64{average.Load1, average.Load5, average.Load15,
		ns(cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ), ns(cpu.Idle + cpu.Iowait), ns(cpu.Steal)}
	if memory.MemAvailableBytes != nil {
		values = append(values, float64(*memory.MemAvailableBytes))
	}
	all := readings(loadEvents, values...)
	for i := range all {
		all[i].Note = counters.WholeMachine
	}
	return all, nil
}
