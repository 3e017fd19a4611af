package main

import (
	"os"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/hotspot"
	"jprof/internal/cli/counters/nvidia"
	"jprof/internal/cli/counters/perf"
	"jprof/internal/cli/counters/powercap"
	"jprof/internal/cli/counters/proc"
	"jprof/internal/cli/counters/sde"
	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/perfevent"
)

// components are the sources of counts for events and stat, in the order in which they are read:
// perf events first, and the slowest last.
var components = counters.Components{
	perf.Component{Machine: perfevent.Host()}, hotspot.New(), proc.IO(), proc.Net(), proc.Memory(), proc.Load(),
	powercap.New(os.DirFS("/")), nvidia.New(), sde.Component{Library: launch.Library},
}
