package api

// #include "api.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
	"jprof/internal/shared/perfevent"
)

const regionPrefix = "sde:::regions::"

// alwaysCounted is what Region.java gives for every region.
var alwaysCounted = []string{"calls", "wall", "cpu", "page-faults", "context-switches"}

// column is a perf event that regions can count. Its number stays its own, as its totals do.
type column struct {
	name     string // as it was asked for
	event    perfevent.Event
	reserved int
	watchers int
	userOnly bool // for want of privilege
}

var (
	mu       sync.Mutex
	watchers int // of regions
	columns  []column
)

// Watch is one reader's interest in software-defined events. Regions count only while somebody has one.
type Watch struct {
	patterns []string
	regions  bool
	columns  map[string]int   // by pattern
	missing  map[string]error // the same
}

// NewWatch takes patterns as counters.Match does.
func NewWatch(patterns []string) *Watch {
	mu.Lock()
	defer mu.Unlock()
	w := &Watch{patterns: patterns, columns: map[string]int{}, missing: map[string]error{}}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		fixed, _, wild := strings.Cut(strings.ToLower(pattern), "*")
		w.regions = w.regions || strings.HasPrefix(fixed, regionPrefix) || wild && strings.HasPrefix(regionPrefix, fixed)
		if name := perfEventIn(pattern); name == "" {
			continue
		} else if i, err := want(name); err != nil {
			w.missing[pattern] = err
		} else {
			w.columns[pattern] = i
		}
	}
	if w.regions {
		watchers++
		if watchers == 1 {
			epoch().Add(1)
		}
	}
	return w
}

func epoch() *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&C.jprof_meter_epoch)) }

func word(p *C.uint32_t) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(p)) }

// perfEventIn finds the end of sde:::regions::REGION:EVENT. Both names may have colons of their own.
func perfEventIn(pattern string) string {
	rest, ok := strings.CutPrefix(strings.ToLower(pattern), regionPrefix)
	if !ok || slices.Contains(alwaysCounted, rest[strings.LastIndex(rest, ":")+1:]) {
		return ""
	}
	found := ""
	for _, rest, ok = strings.Cut(rest, ":"); ok; _, rest, ok = strings.Cut(rest, ":") {
		if _, err := perfevent.Resolve(rest); err == nil {
			return rest
		} else if found == "" && !strings.Contains(rest, "*") && !errors.Is(err, perfevent.ErrUnknown) {
			found = rest
		}
	}
	return found
}

func want(name string) (int, error) {
	i := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
	if i >= 0 && columns[i].watchers > 0 {
		columns[i].watchers++
		return i, nil
	}
	if i < 0 && len(columns) == C.JPROF_REGION_EVENTS {
		return 0, fmt.Errorf("regions have counted %d perf events in this JVM, which is the limit", len(columns))
	}
	c := column{name: name, watchers: 1}
	e, err := perfevent.Resolve(name)
	if err == nil {
		e.Attr.Size, e.Attr.Read_format = unix.PERF_ATTR_SIZE_VER7, unix.PERF_FORMAT_TOTAL_TIME_ENABLED|unix.PERF_FORMAT_TOTAL_TIME_RUNNING
		c.event, c.reserved, err = e.Reserve()
		c.userOnly = c.event.Name != e.Name
	}
	if err != nil {
		return 0, err
	}
	if i < 0 {
		i, columns = len(columns), append(columns, c)
	}
	shared := &C.jprof_region_events[i]
	columns[i], shared.attr = c, *(*[len(shared.attr)]C.uint64_t)(unsafe.Pointer(&c.event.Attr))
	word(&shared.refused).Store(0)
	word(&shared.wanted).Store(1)
	return i, nil
}

// Read gives the events' values in the form that control.ParseCounters takes.
func (w *Watch) Read() []byte {
	working, problems := w.perfEvents()
	var names []string
	for _, c := range working {
		names = append(names, c.name)
	}
	data, err := read(w.patterns, names)
	var values []control.Counter
	if err == nil {
		values, err = control.ParseCounters(data)
	}
	for _, c := range working {
		c.describe(values)
	}
	for _, pattern := range w.patterns {
		if problem := cmp.Or(problems[pattern], err); problem != nil {
			values = append(values, control.Counter{Name: pattern, Problem: problem.Error()})
		}
	}
	return control.FormatCounters(values)
}

// perfEvents gives the columns that work, by their numbers, and says for each other pattern why its own does not.
func (w *Watch) perfEvents() (working [C.JPROF_REGION_EVENTS]column, problems map[string]error) {
	mu.Lock()
	defer mu.Unlock()
	problems = maps.Clone(w.missing)
	for pattern, i := range w.columns {
		if errno := word(&C.jprof_region_events[i].refused).Load(); errno != 0 {
			problems[pattern] = perfevent.Explain(columns[i].event, unix.Errno(errno))
		} else {
			working[i] = columns[i]
		}
	}
	return working, problems
}

// describe adds what the Java side does not know of a perf event.
func (c column) describe(values []control.Counter) {
	for i, v := range values {
		if c.name == "" || !strings.HasPrefix(v.Name, regionPrefix) || !strings.HasSuffix(v.Name, ":"+c.name) {
			continue
		}
		values[i].Unit, values[i].Value = c.event.Unit, v.Value*c.event.Scale
		if c.userOnly {
			values[i].Note = "without the kernel's part, which the JVM's user may not count"
		}
	}
}

// Close ends what only this watch has needed.
func (w *Watch) Close() {
	mu.Lock()
	defer mu.Unlock()
	for _, i := range w.columns {
		columns[i].watchers--
		if columns[i].watchers == 0 {
			word(&C.jprof_region_events[i].wanted).Store(0)
			_ = unix.Close(columns[i].reserved)
		}
	}
	if w.regions {
		watchers--
		if watchers == 0 {
			epoch().Add(1)
			jvmCall(C.JPROF_STOP_MOUNT_EVENTS, nil, nil, 1)
		}
	}
}
