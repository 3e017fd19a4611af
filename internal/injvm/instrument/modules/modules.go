// Package modules is the analyses that exact tracing offers, a file for each.
package modules

import (
	"slices"

	"jprof/internal/injvm/instrument/trace"
)

// All lists the modules. options.TraceModules has the same names.
func All() []trace.Spec {
	return []trace.Spec{Calls(), Lazy(), Deps(), Values(), Lifetime(), PointsTo()}
}

// Named picks some, always in the same order, so that profiles can be merged.
func Named(names []string) []trace.Spec {
	return slices.DeleteFunc(All(), func(s trace.Spec) bool { return !slices.Contains(names, s.Name) })
}

func count(name string) trace.Type { return trace.Type{Name: name, Unit: "count"} }
func bytes(name string) trace.Type { return trace.Type{Name: name, Unit: "bytes"} }
