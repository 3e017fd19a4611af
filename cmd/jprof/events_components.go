package main

import "jprof/internal/counters"

// components are the sources of counts for events and stat.
var components = []counters.Component{}
