package recording

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"jprof/internal/injvm/export"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// Far more frames and thread names come and go than a recording may hold at once.
func TestPeriodsKeepTheirDetailForEver(t *testing.T) {
	var now time.Duration
	config := options.Config{Events: []string{options.CPU, options.Wall}, WallInterval: time.Second, Memory: 1 << 20}
	r := New(Source{Clock: func() time.Duration { return now }}, config)
	r.Thread(1, schema.JavaThread, "waiter")
	r.Sample(&sample.Record{Slot: 1, Event: sample.WallFrom, Marker: schema.NotJava})
	const each = 500
	for period := range 24 {
		for i := range each {
			name := fmt.Sprintf("task-%d-%d", period, i)
			r.Thread(0, schema.JavaThread, name)
			r.Sample(&sample.Record{Marker: name + strings.Repeat("x", 8<<10), Weight: 1})
		}
		now += time.Second
		stacks := parse(t, export.Encode(r.Cut(false)))
		named := stacks.Where(func(s jvmtest.Stack) bool {
			return strings.HasPrefix(s.Thread, fmt.Sprintf("task-%d-", period)) && strings.HasPrefix(s.Functions[0], s.Thread+"x")
		})
		if waited := stacks.On("waiter").With(schema.NotJava).Sum(schema.Wall); stacks.CPU() != each || len(named) != each || waited != 1e9 {
			t.Fatalf("period %d has %v ns, %d named stacks, and %v ns of waiting", period, stacks.CPU(), len(named), waited)
		}
		if r.table.Bytes() > frames.Limit/4 {
			t.Fatalf("the table has grown to %d bytes", r.table.Bytes())
		}
	}
}

func TestKeptPeriodsAddUp(t *testing.T) {
	r := New(Source{}, cpuOnly)
	r.Thread(0, schema.JavaThread, "main")
	var cursor Cursor
	var file export.File
	for i, want := range []struct {
		keep  bool
		whole float64
	}{{true, 1}, {true, 3}, {false, 6}, {true, 4}, {true, 9}} {
		r.Sample(&sample.Record{Marker: schema.NotJava, Weight: int64(i + 1)})
		followed := parse(t, file.Append(r.Since(&cursor, Whole))).CPU()
		whole, period := stacksOf(t, r).On("main").CPU(), parse(t, export.Encode(r.Since(nil, Period))).CPU()
		cut := parse(t, export.Encode(r.Cut(want.keep))).CPU()
		if whole != want.whole || followed != whole || period != float64(i+1) || cut != period {
			t.Errorf("period %d: whole %v, followed %v, period %v, cut %v", i, whole, followed, period, cut)
		}
	}
}
