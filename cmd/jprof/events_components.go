package main

import (
	"os"

	"jprof/internal/counters"
	"jprof/internal/counters/hotspot"
	"jprof/internal/counters/nvidia"
	"jprof/internal/counters/perf"
	"jprof/internal/counters/powercap"
	"jprof/internal/counters/proc"
	"jprof/internal/counters/sde"
	"jprof/internal/launch"
	"jprof/internal/perfevent"
)

// components are the sources of counts for events and stat, in the order in which they are read:
// perf events first, and the slowest last.
var components = counters.Components{
	perf.Component{Machine: perfevent.Host()}, hotspot.New(), proc.IO(), proc.Net(), proc.Memory(), proc.Load(),
	powercap.New(os.DirFS("/")), nvidia.New(), sde.Component{Library: launch.Library},
}
