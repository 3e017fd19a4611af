package proc

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"jprof/internal/cli/counters"
)

var netEvents = []counters.Event{
	{Name: "rx-bytes", Unit: "bytes", Description: "received"},
	{Name: "tx-bytes", Unit: "bytes", Description: "sent"},
	{Name: "rx-packets", Description: "packets received"},
	{Name: "tx-packets", Description: "packets sent"},
	{Name: "rx-errors", Description: "bad packets received"},
	{Name: "tx-errors", Description: "packets that could not be sent"},
	{Name: "rx-dropped", Description: "received packets dropped"},
	{Name: "tx-dropped", Description: "outgoing packets dropped"},
}

// Net counts the traffic of a process's network namespace. The kernel keeps none for a process.
func Net() counters.Component {
	return counters.Polled{Prefix: "net", Period: 100 * time.Millisecond, Usual: netEvents, Source: func(target *counters.Target) (counters.Source, error) {
		pid := cmp.Or(target.PID, os.Getpid()) // a command shares ours, which outlives it
		seen := procfs.NetDev{}                // with the interfaces that have gone, so that a sum never falls
		return counters.PollFunc(func(int) ([]counters.Reading, error) {
			p, err := procfs.NewProc(pid)
			if err != nil {
				return nil, explain(err)
			}
			devices, err := p.NetDev()
			if err != nil {
				return nil, explain(err)
			}
			maps.Copy(seen, devices)
			return traffic(seen), nil
		}), nil
	}}
}

func traffic(devices procfs.NetDev) []counters.Reading {
	of := func(d procfs.NetDevLine, prefix, where string) []counters.Reading {
		all := readings(netEvents, d.RxBytes, d.TxBytes, d.RxPackets, d.TxPackets, d.RxErrors, d.TxErrors, d.RxDropped, d.TxDropped)
		for i := range all {
			all[i].Name, all[i].Description, all[i].Note = prefix+all[i].Name, all[i].Description+" on "+where, "of the whole network namespace"
		}
		return all
	}
	outer := maps.Clone(devices)
	delete(outer, "lo")
	all := of(outer.Total(), "", "all interfaces but the loopback")
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		all = append(all, of(devices[name], name+":", name)...)
	}
	return all
}
