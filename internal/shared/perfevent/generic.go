package perfevent

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	hardware = unix.PERF_TYPE_HARDWARE
	software = unix.PERF_TYPE_SOFTWARE

	cgroupSwitches = 11 // PERF_COUNT_SW_CGROUP_SWITCHES, since Linux 5.13
)

var named = []struct {
	name, alias string
	kind        uint32
	config      uint64
	description string
}{
	{"task-clock", "", software, unix.PERF_COUNT_SW_TASK_CLOCK, "time on a core"},
	{"cpu-clock", "", software, unix.PERF_COUNT_SW_CPU_CLOCK, "time on a core, by the core's clock"},
	{"page-faults", "faults", software, unix.PERF_COUNT_SW_PAGE_FAULTS, "page faults"},
	{"minor-faults", "", software, unix.PERF_COUNT_SW_PAGE_FAULTS_MIN, "page faults that read no disk"},
	{"major-faults", "", software, unix.PERF_COUNT_SW_PAGE_FAULTS_MAJ, "page faults that waited for a disk"},
	{"context-switches", "cs", software, unix.PERF_COUNT_SW_CONTEXT_SWITCHES, "times that a thread left its core"},
	{"cpu-migrations", "migrations", software, unix.PERF_COUNT_SW_CPU_MIGRATIONS, "moves to another core"},
	{"cgroup-switches", "", software, cgroupSwitches, "context switches to another control group"},
	{"alignment-faults", "", software, unix.PERF_COUNT_SW_ALIGNMENT_FAULTS, "unaligned accesses that the kernel fixed up"},
	{"emulation-faults", "", software, unix.PERF_COUNT_SW_EMULATION_FAULTS, "instructions that the kernel emulated"},
	{"cycles", "cpu-cycles", hardware, unix.PERF_COUNT_HW_CPU_CYCLES, "cycles of the core"},
	{"instructions", "", hardware, unix.PERF_COUNT_HW_INSTRUCTIONS, "instructions retired"},
	{"branches", "branch-instructions", hardware, unix.PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches retired"},
	{"branch-misses", "", hardware, unix.PERF_COUNT_HW_BRANCH_MISSES, "mispredicted branches"},
	{"cache-references", "", hardware, unix.PERF_COUNT_HW_CACHE_REFERENCES, "accesses to a cache, as a rule the last level"},
	{"cache-misses", "", hardware, unix.PERF_COUNT_HW_CACHE_MISSES, "misses of a cache, as a rule the last level"},
	{"ref-cycles", "", hardware, unix.PERF_COUNT_HW_REF_CPU_CYCLES, "cycles at the nominal frequency"},
	{"bus-cycles", "", hardware, unix.PERF_COUNT_HW_BUS_CYCLES, "cycles of the bus"},
	{"stalled-cycles-frontend", "idle-cycles-frontend", hardware, unix.PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "cycles that issued nothing"},
	{"stalled-cycles-backend", "idle-cycles-backend", hardware, unix.PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "cycles that retired nothing"},
}

// These are in the order of the kernel's numbers. A cache has only the operations that perf gives it.
var (
	caches = []struct{ name, description, operations string }{
		{"L1-dcache", "the level 1 data cache", "load store prefetch"},
		{"L1-icache", "the level 1 instruction cache", "load prefetch"},
		{"LLC", "the last-level cache", "load store prefetch"},
		{"dTLB", "the data TLB", "load store prefetch"},
		{"iTLB", "the instruction TLB", "load"},
		{"branch", "the branch predictor", "load"},
		{"node", "the local NUMA node", "load store prefetch"},
	}
	operations = []struct{ one, many string }{{"load", "loads"}, {"store", "stores"}, {"prefetch", "prefetches"}}
)

// Generic lists the events that have the same name on every machine: software, hardware and cache.
func Generic() (events []Event) {
	for _, n := range named {
		e := newEvent(n.name, n.kind, n.config, n.description)
		if n.kind == software {
			e.KernelOnly = slices.Contains([]uint64{unix.PERF_COUNT_SW_CONTEXT_SWITCHES, unix.PERF_COUNT_SW_CPU_MIGRATIONS, cgroupSwitches}, n.config)
			if n.config == unix.PERF_COUNT_SW_TASK_CLOCK || n.config == unix.PERF_COUNT_SW_CPU_CLOCK {
				e.Unit = "ns"
			}
		}
		events = append(events, e)
	}
	for id, cache := range caches {
		for op, operation := range operations {
			if config := uint64(id | op<<8); strings.Contains(cache.operations, operation.one) {
				events = append(events,
					newEvent(cache.name+"-"+operation.many, unix.PERF_TYPE_HW_CACHE, config, operation.many+" that reach "+cache.description),
					newEvent(cache.name+"-"+operation.one+"-misses", unix.PERF_TYPE_HW_CACHE,
						config|unix.PERF_COUNT_HW_CACHE_RESULT_MISS<<16, operation.many+" that miss "+cache.description))
			}
		}
	}
	return events
}

// generic also takes underscores, as in a profile's sample types.
func generic(name string) (Event, bool) {
	name = strings.ReplaceAll(name, "_", "-")
	for i, e := range Generic() {
		if strings.EqualFold(name, e.Name) || i < len(named) && name != "" && strings.EqualFold(name, named[i].alias) {
			return e, true
		}
	}
	return Event{}, false
}
