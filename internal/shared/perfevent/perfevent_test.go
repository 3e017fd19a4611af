package perfevent

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func tree(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for path, text := range files {
		root[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return root
}

// server has a PMU whose event field is split, as AMD's is.
var server = Machine{tree(map[string]string{
	sources + "/cpu/type": "4", sources + "/cpu/format/event": "config:0-7,32-35", sources + "/cpu/format/umask": "config:8-15",
	sources + "/cpu/format/inv": "config:23", sources + "/cpu/format/ldlat": "config1:0-15",
	sources + "/cpu/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", sources + "/cpu/events/open": "event=1,umask=?", sources + "/cpu/events/twice": "event=2",
	sources + "/power/type": "11", sources + "/power/format/event": "config:0-7", sources + "/power/cpumask": "0,16-17", sources + "/power/events/twice": "event=3",
	sources + "/power/events/energy-pkg": "event=0x02", sources + "/power/events/energy-pkg.unit": "Joules", sources + "/power/events/energy-pkg.scale": "2.5e-10",
	"sys/kernel/tracing/events/sched/sched_switch/id": "316", "sys/kernel/tracing/events/syscalls/sys_enter_read/id": "700",
	"proc/sys/kernel/perf_event_paranoid": "2",
})}

func TestResolve(t *testing.T) {
	for _, c := range []struct {
		typed, name  string
		kind         uint32
		config, ext1 uint64
		kernelOnly   bool
	}{
		{"\ufeff FAULTS\r\n", "page-faults", software, 2, 0, false},
		{"page_faults:U", "page-faults:u", software, 2, 0, false},
		{"cs", "context-switches", software, 3, 0, true},
		{"papi_tot_cyc:k", "cycles:k", hardware, 0, 0, true},
		{"l1-DCACHE-load-misses", "L1-dcache-load-misses", 3, 0x10000, 0, false},
		{"LLC-stores", "LLC-stores", 3, 0x102, 0, false},
		{"node-prefetch-misses", "node-prefetch-misses", 3, 0x10206, 0, false},
		{"R01C2", "r1c2", 4, 0x1c2, 0, false},
		{"Sched:SCHED_switch", "sched:sched_switch", 2, 316, 0, true},
		{"syscalls:sys_enter_read:u", "syscalls:sys_enter_read:u", 2, 700, 0, false},
		{"MEM-loads", "cpu/mem-loads/", 4, 0x1cd, 3, false},
		{"cpu/mem-loads,ldlat=30/u", "cpu/mem-loads,ldlat=30/:u", 4, 0x1cd, 30, false},
		{"CPU/event=0x1C2, umask=3, inv/", "cpu/event=0x1c2,umask=3,inv/", 4, 0x1008003c2, 0, false},
		{"cpu/open,umask=2/", "cpu/open,umask=2/", 4, 0x201, 0, false},
	} {
		e, err := server.Resolve(c.typed)
		if err != nil || e.Name != c.name || e.Attr.Type != c.kind || e.Attr.Config != c.config || e.Attr.Ext1 != c.ext1 || e.KernelOnly != c.kernelOnly {
			t.Errorf("%q: got %+v, %v", c.typed, e, err)
		}
	}
	if e, err := server.Resolve("energy-pkg"); err != nil || e.Unit != "Joules" || e.Scale != 2.5e-10 || !slices.Equal(e.CPUs, []int{0, 16, 17}) {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestResolveRefuses(t *testing.T) {
	for typed, want := range map[string]string{
		"": "unknown event", "cycle": "unknown event", "sched:nothing": "unknown event", "..:..": "unknown event", "gpu/event=1/": "unknown event",
		"cycles:pp": "only suffixes", "cs:u": "always be zero", "twice": "choose among cpu/twice/, power/twice/",
		"cpu/umask=256/": "up to 8 bits", "cpu/open/": "umask needs a number", "cpu/edge/": `no event or term "edge"`,
		"PAPI_BR_PRC": "branches - branch-misses", "PAPI_FP_OPS": "raw code",
	} {
		if _, err := server.Resolve(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

type closed struct{}

func (closed) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestReasons(t *testing.T) {
	virtual := Machine{tree(map[string]string{"proc/sys/kernel/perf_event_paranoid": "3"})}
	for _, c := range []struct {
		machine     Machine
		event, want string
		errno       unix.Errno
	}{
		{virtual, "cycles", "missing: this machine has no hardware counters", unix.ENOENT},
		{virtual, "cycles", "missing: this machine has no hardware counters", unix.EACCES},
		{virtual, "page-faults:u", "forbidden: kernel.perf_event_paranoid is 3, which denies perf events; set it to 2", unix.EACCES},
		{virtual, "sched:sched_switch", "missing: tracefs is not mounted", 0},
		{Machine{closed{}}, "sched:sched_switch", "forbidden: this user may not read /sys/kernel/tracing", 0},
		{server, "node-loads", "missing: this processor does not count it", unix.ENOENT},
		{server, "cs", "set it to 1", unix.EACCES},
		{server, "energy-pkg", "set it to 0", unix.EACCES},
		{server, "cycles:u", "another user's", unix.EACCES},
		{server, "cycles:u", "seccomp", unix.EPERM},
		{server, "cycles", "ulimit -n", unix.EMFILE},
	} {
		e, err := c.machine.Resolve(c.event)
		if err == nil {
			if err = c.machine.Explain(e, c.errno); !errors.Is(err, c.errno) {
				t.Errorf("%v does not wrap its errno", err)
			}
		}
		if !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnknown) {
			t.Errorf("%s, %v: got %q, want %q", c.event, c.errno, err, c.want)
		}
	}
}

// A canonical name resolves to the same event.
func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"cs", "cpu/event=0x1c2,inv/k", "sched:sched_switch", "r0x1:u", "energy-pkg", "cpu/config2=5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if e, err := server.Resolve(typed); err == nil {
			if again, err := server.Resolve(e.Name); err != nil || again.Name != e.Name || again.Attr != e.Attr {
				t.Errorf("%q is %+v, which is %+v, %v", typed, e, again, err)
			}
		}
	})
}
