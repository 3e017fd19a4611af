package attach

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// List gives the JVMs that this user may look into, by process id.
func List() ([]*Process, error) {
	all, err := procfs.AllProcs()
	slices.SortFunc(all, func(a, b procfs.Proc) int { return a.PID - b.PID })
	var jvms []*Process
	for _, proc := range all {
		// Most processes have one thread, and no JVM has.
		if stat, err := proc.Stat(); err != nil || stat.NumThreads == 1 {
			continue
		}
		if p, err := Inspect(proc.PID); err == nil && p.jvm != "" {
			jvms = append(jvms, p)
		}
	}
	return jvms, err
}

// Named gives the JVMs that run a main class or a jar.
func Named(name string) ([]*Process, error) {
	jvms, err := List()
	return slices.DeleteFunc(jvms, func(p *Process) bool { return !isCalled(p.Command()[0], name) }), err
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
