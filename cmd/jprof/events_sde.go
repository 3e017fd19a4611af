package main

import (
	"jprof/internal/counters/sde"
	"jprof/internal/launch"
)

func init() { components = append(components, sde.Component{Library: launch.Library}) }
