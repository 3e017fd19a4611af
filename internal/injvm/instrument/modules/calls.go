package modules

import (
	"cmp"

	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
)

// Calls counts the calls of each method, by its nearest traced caller and its thread.
func Calls() trace.Spec {
	return trace.Spec{
		Name: schema.CallsModule, Needs: trace.Needs{Events: trace.Events(trace.Call)}, BySite: true, Types: []trace.Type{count(schema.Calls)},
		New: func(*trace.Run) trace.Module { return &calls{threads: map[string]map[arc]int64{}} },
	}
}

// mostNames bounds the memory of a program that names each of its threads anew.
const mostNames = 256

type arc struct{ callee, caller trace.SiteID }

type calls struct {
	threads map[string]map[arc]int64
	thread  *trace.Thread
	arcs    map[arc]int64 // of that thread
}

func (c *calls) Event(t *trace.Thread, e trace.Event) {
	if t != c.thread {
		name := cmp.Or(t.Name, schema.OtherThreads)
		if c.threads[name] == nil && len(c.threads) >= mostNames {
			name = schema.OtherThreads
		}
		if c.threads[name] == nil {
			c.threads[name] = map[arc]int64{}
		}
		c.thread, c.arcs = t, c.threads[name]
	}
	c.arcs[arc{e.Site(), e.Caller()}] += e.Calls()
}

func (c *calls) Report(r *trace.Results) {
	for name, arcs := range c.threads {
		for a, n := range arcs {
			r.Add(trace.At(a.callee, a.caller).With(schema.ThreadLabel, name), schema.Calls, n)
		}
	}
}
