// Package attach finds JVMs, and reaches the agent in one, loading it through HotSpot's attach
// protocol if need be. It sends a signal only to a process that is known to handle it, and it
// touches a JVM's files only as the JVM's own user.
package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/target/hsperfdata"
)

// Process holds what /proc and the JVM's counters tell about a process. Reading them does not disturb it.
type Process struct {
	PID  int
	Name string
	user

	proc      procfs.Proc
	began     uint64 // in clock ticks since boot
	innerPID  int    // in its own namespace
	namespace uint64 // of process ids
	age       time.Duration
	status    map[string][]string
	denied    error // why its files and mappings cannot be read

	// Files that it has mapped, or "".
	jvm, libc, agent, counterFile string
	musl, launcher                bool

	counters hsperfdata.Data // without Strings if the JVM shares none
}

// ErrGone is the result of looking for a process that is not there.
var ErrGone = errors.New("there is no such process; jprof ps lists the JVMs")

// Inspect reads what /proc has on a process. The id of one of its threads will do.
func Inspect(pid int) (*Process, error) {
	p, err := inspect(pid)
	if err == nil && p.denied != nil {
		return nil, p.denied
	}
	return p, err
}

// inspect gives a process with denied set if we may read only what every user may.
func inspect(pid int) (*Process, error) {
	p := &Process{PID: pid}
	err := p.readStatus()
	if err == nil {
		err = p.readMappings()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH):
		return nil, ErrGone
	case errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0:
		p.denied = errors.New("inspecting it takes CAP_SYS_PTRACE, which this root lacks; add the capability, or run jprof as the JVM's user")
	case errors.Is(err, fs.ErrPermission):
		p.denied = fmt.Errorf("it runs as user %d and group %d, or with privileges of its own; run jprof as that user and group, or as root", p.UID, p.gid)
	case err != nil:
		return nil, err
	}
	if p.counterFile != "" {
		file, _ := p.readFile(p.counterFile, hsperfdata.MaxSize)
		p.counters, _ = hsperfdata.Parse(file)
	}
	p.launcher = p.launcher || p.denied != nil && p.Name == "java"
	return p, nil
}

// isJVM goes by the names of the process and its threads if its mappings are hidden from us.
func (p *Process) isJVM() bool {
	return p.jvm != "" || p.denied != nil && (p.launcher || p.hasThread("VM Thread"))
}

func (p *Process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

// readStatus parses the file itself, because procfs leaves out the signals and the groups.
func (p *Process) readStatus() error {
	text, err := os.ReadFile(p.path("status"))
	if err != nil {
		return err
	}
	p.status = map[string][]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		p.status[key] = strings.Fields(value)
	}
	uids, gids, ids := p.numbers("Uid"), p.numbers("Gid"), append(p.numbers("Tgid"), p.numbers("NStgid")...)
	if len(uids) < 2 || len(gids) < 2 || len(ids) == 0 || p.isIn("ZX") {
		return fs.ErrNotExist
	}
	p.UID, p.gid, p.groups, p.PID, p.innerPID = uids[1], gids[1], p.numbers("Groups"), ids[0], ids[len(ids)-1]
	if p.proc, err = procfs.NewProc(p.PID); err != nil {
		return err
	}
	stat, err := p.proc.Stat()
	if err != nil {
		return err
	}
	const tick = 10 * time.Millisecond
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)
	p.Name, p.began, p.age = stat.Comm, stat.Starttime, time.Duration(uptime.Nano())-time.Duration(stat.Starttime)*tick
	var namespace unix.Stat_t
	err = unix.Stat(p.path("ns/pid"), &namespace)
	p.namespace = namespace.Ino
	return err
}

func (p *Process) numbers(key string) (numbers []int) {
	for _, word := range p.status[key] {
		n, _ := strconv.Atoi(word)
		numbers = append(numbers, n)
	}
	return numbers
}

func (p *Process) isIn(states string) bool {
	return len(p.status["State"]) > 0 && strings.ContainsAny(p.status["State"][0], states)
}

// hasQuit reports whether SIGQUIT is in one of the sets of signals.
func (p *Process) hasQuit(set string) bool {
	mask, _ := strconv.ParseUint(strings.Join(p.status[set], ""), 16, 64)
	return mask&(1<<(unix.SIGQUIT-1)) != 0
}

func (p *Process) readMappings() error {
	mappings, err := p.proc.ProcMaps()
	root, _ := os.Readlink(p.path("root")) // the kernel shows a chroot's paths from outside
	for _, m := range mappings {
		file := strings.TrimSuffix(m.Pathname, " (deleted)")
		if root != "/" {
			file = strings.TrimPrefix(file, root)
		}
		switch folder, name := path.Split(file); {
		case name == "libjvm.so":
			p.jvm = file
		case name == "libjli.so":
			p.launcher = true
		case name == "libc.so.6" || strings.HasPrefix(name, "libc-2."):
			p.libc = file
		case strings.HasPrefix(name, "ld-musl-"):
			p.musl = true
		case strings.HasPrefix(name, agentStem) && m.Perms.Execute && p.agent == "":
			p.agent = file
		// A JVM that watches others maps their counters too.
		case name == strconv.Itoa(p.innerPID) && strings.HasPrefix(path.Base(folder), "hsperfdata_"):
			p.counterFile = file
		}
	}
	return err
}

// Alive is false once the process has ended, even if another has got its id.
func (p *Process) Alive() bool {
	stat, err := p.proc.Stat()
	return err == nil && stat.Starttime == p.began && stat.State != "Z"
}

// HasAgent reports whether the agent's library is loaded.
func (p *Process) HasAgent() bool { return p.agent != "" }

// Version is the JDK's, or "" if the JVM shares no counters.
func (p *Process) Version() string { return p.counters.Strings["java.property.java.version"] }

// SharesFiles reports whether a path means the same to the process as to us.
func (p *Process) SharesFiles() bool {
	return sameFile(p.path("ns/mnt"), "/proc/self/ns/mnt") && sameFile(p.path("root"), "/")
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

func (p *Process) hasThread(name string) bool {
	threads, _ := procfs.AllThreads(p.PID)
	return slices.ContainsFunc(threads, func(t procfs.Proc) bool {
		comm, _ := t.Comm()
		return comm == name
	})
}
