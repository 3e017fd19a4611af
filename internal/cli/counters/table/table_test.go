package table

import (
	"errors"
	"io"
	"strings"
	"testing"

	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
)

var total = counters.Span{Total: true, Seconds: 1.5,
	Counts: []counters.Count{
		{Event: counters.Event{Name: "cycles"}, Value: 12345678901, Counted: 0.5},
		{Event: counters.Event{Name: "mem:::rss", Unit: "bytes"}, Value: 2048, Counted: 1, Note: "a note", Seen: counters.Levels{Seconds: 2, Area: 2048, Peak: 4096}},
		{Event: counters.Event{Name: "cs", Err: errors.New("forbidden: run as root")}},
	},
	Threads: []counters.ThreadCounts{
		{Thread: counters.Thread{ID: 7, Name: "=1,\x1b[2J"}, Counts: []counters.Count{{Event: counters.Event{Name: "cycles"}, Value: 9, Counted: 1}}},
		{Thread: counters.Others, Counts: []counters.Count{{Event: counters.Event{Name: "cycles"}, Counted: 1}}},
	},
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		format func(io.Writer) Writer
		want   string
	}{
		{Text, `In 1.500 s:
       12345678901  cycles     scaled from 50.0% of the time
              2KiB  mem:::rss  at the end; mean 1KiB, peak 4KiB; a note
       <forbidden>  cs

cs: forbidden: run as root

cycles  tid  thread
     9    7  =1,\x1b[2J
     0       [other threads]
`},
		{CSV, `span,start,seconds,tid,thread,event,value,unit,mean,peak,counted,note,error
total,0,1.5,,,cycles,12345678901,,,,0.5,,
total,0,1.5,,,mem:::rss,2048,bytes,1024,4096,,a note,
total,0,1.5,,,cs,,,,,,,forbidden: run as root
total,0,1.5,7,"'=1,\x1b[2J",cycles,9,,,,,,
total,0,1.5,,[other threads],cycles,0,,,,,,
`},
		{JSON, `{"span":"total","start":0,"seconds":1.5,"counts":[{"event":"cycles","value":12345678901,"counted":0.5},` +
			`{"event":"mem:::rss","value":2048,"unit":"bytes","mean":1024,"peak":4096,"note":"a note"},{"event":"cs","value":null,"error":"forbidden: run as root"}],` +
			`"threads":[{"tid":7,"name":"=1,\u001b[2J","counts":[{"event":"cycles","value":9}]},{"name":"[other threads]","counts":[{"event":"cycles","value":0}]}]}` + "\n"},
	} {
		var got strings.Builder
		if err := c.format(&got)(total); err != nil || got.String() != c.want {
			t.Errorf("got %v\n%s\nwant\n%s", err, &got, c.want)
		}
	}
}

func TestFoldTracepoints(t *testing.T) {
	var all Events
	for _, name := range []string{"a:x", "b:x", "a:y", "a:z"} {
		all = append(all, Event{Name: name, Description: perfevent.Tracepoint})
	}
	if got := all.FoldTracepoints(); len(got) != 2 || got[0].Name != "a:*" || !strings.HasPrefix(got[0].Description, "3 tracepoints") || got[1].Name != "b:x" {
		t.Errorf("got %+v", got)
	}
}
