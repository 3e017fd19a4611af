package attach

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
)

// List gives this user's JVMs, by process id. Root gets those of all users, and the Obstacle of one that
// it lacks the capability to inspect.
func List() ([]*Process, error) { return new(Watcher).Arrivals() }

// Watcher finds JVMs as they start. Its zero value has seen none.
type Watcher struct{ seen map[identity]bool }

type identity struct {
	pid   int
	began uint64
	name  string // exec changes it
}

// Arrivals gives the JVMs that it has not given before. Reading a process's mappings is costly, so it
// does that again only for one that may be about to load a JVM.
func (w *Watcher) Arrivals() (jvms []*Process, err error) {
	all, err := procfs.AllProcs()
	slices.SortFunc(all, func(a, b procfs.Proc) int { return a.PID - b.PID })
	seen := map[identity]bool{}
	for _, proc := range all {
		// Most processes have one thread, and no JVM has.
		stat, err := proc.Stat()
		if err != nil || stat.NumThreads == 1 {
			continue
		}
		this := identity{proc.PID, stat.Starttime, stat.Comm}
		seen[this] = true
		if w.seen[this] {
			continue
		}
		switch p, err := inspect(proc.PID); {
		case errors.Is(err, ErrGone):
		case err != nil:
			delete(seen, this)
		case p.denied != nil && os.Geteuid() != 0: // another user's
		case p.isJVM():
			jvms = append(jvms, p)
		case p.age < startTimeout:
			delete(seen, this)
		}
	}
	w.seen = seen
	return jvms, err
}

// MayRun reports whether a process that we can see may be the JVM that had this id in a pid
// namespace at a given time. inSpace is a control.Space, or "" for any.
func MayRun(inSpace string, pid int, at time.Time) bool {
	const clockError = time.Second
	isOld := func(p *Process) bool { return p.age+clockError >= time.Since(at) }
	if inSpace == control.OwnSpace() {
		p, err := Inspect(pid)
		if err != nil { // another user's may be hidden from us
			return !errors.Is(err, ErrGone) || errors.Is(unix.Kill(pid, 0), unix.EPERM)
		}
		return p.jvm != "" && isOld(p)
	}
	jvms, _ := List()
	return slices.ContainsFunc(jvms, func(p *Process) bool {
		return p.innerPID == pid && isOld(p) && (inSpace == "" || p.denied != nil || inSpace == control.Space(p.namespace))
	})
}

// IsCalled reports whether the process runs a main class or a jar.
func (p *Process) IsCalled(name string) bool { return isCalled(p.Command()[0], name) }

// Named gives the JVMs that run a main class or a jar.
func Named(name string) ([]*Process, error) {
	jvms, err := List()
	return slices.DeleteFunc(jvms, func(p *Process) bool { return !p.IsCalled(name) }), err
}

// Find gives the id of a process that is named by its id, its main class or its jar.
func Find(name string) (int, error) {
	name = strings.TrimSpace(name)
	if pid, err := strconv.Atoi(name); err == nil {
		return pid, nil
	}
	jvms, err := Named(name)
	if err != nil {
		return 0, err
	}
	switch len(jvms) {
	case 0:
		return 0, fmt.Errorf("no JVM of this user runs %q; jprof ps lists them", name)
	case 1:
		return jvms[0].PID, nil
	}
	var ids []string
	for _, p := range jvms {
		ids = append(ids, strconv.Itoa(p.PID))
	}
	return 0, fmt.Errorf("%d JVMs run %s; give the id of one: %s", len(jvms), name, strings.Join(ids, ", "))
}

// isCalled matches a class with or without its package or module, and a file with or without its
// folder or ending.
func isCalled(main, name string) bool {
	base := path.Base(main)
	short := base[strings.LastIndexByte(base, '.')+1:]
	if ending := path.Ext(base); slices.Contains([]string{".jar", ".war", ".java"}, ending) {
		short = strings.TrimSuffix(base, ending)
	}
	return slices.ContainsFunc([]string{main, base, short}, func(form string) bool { return strings.EqualFold(form, name) })
}
