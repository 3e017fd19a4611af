package attach

import (
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
)

// agentStem begins the name of the agent's library, and of each copy.
const agentStem = "libjprof"

// checkLibc compares what the library needs with what the process has. If the process's own file
// cannot be read, its loader decides, which does no harm either.
func (p *Process) checkLibc(library string) error {
	agent, err := elf.Open(library)
	if err != nil {
		return fmt.Errorf("cannot read the agent: %w", err)
	}
	defer func() { _ = agent.Close() }()
	file, err := p.open(p.libc)
	if err != nil {
		return nil //nolint:nilerr // the loader decides
	}
	defer func() { _ = file.Close() }()
	libc, err := elf.NewFile(file)
	if err != nil {
		return nil //nolint:nilerr // the loader decides
	}
	if libc.Machine != agent.Machine {
		return fmt.Errorf("it is built for %v, and this jprof for %v; use a jprof for that processor", libc.Machine, agent.Machine)
	}
	offered, _ := libc.DynamicVersions()
	needs, _ := agent.DynamicVersionNeeds()
	for _, need := range needs {
		for _, version := range need.Needs {
			if need.Name == "libc.so.6" && len(offered) > 0 && !slices.ContainsFunc(offered, func(v elf.DynamicVersion) bool { return v.Name == version.Dep }) {
				return fmt.Errorf("its glibc is too old: the agent needs %s; build jprof on a system as old as the JVM's", strings.TrimPrefix(version.Dep, "GLIBC_"))
			}
		}
	}
	return nil
}

// offer gives a path from which the process can load the library. A copy is needed only until then.
func (p *Process) offer(library string) (inside string, remove func(), err error) {
	if p.canLoad(library) {
		return library, func() {}, nil
	}
	ours, err := os.Open(library)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = ours.Close() }()
	name := agentStem + "-" + rand.Text() + ".so"
	current, _ := os.Readlink(p.path("cwd"))
	var failures []string
	for _, folder := range []string{control.Folder, "/var/tmp", "/dev/shm", current} {
		if _, err = ours.Seek(0, 0); err == nil {
			err = p.checkFolder(folder)
		}
		if err == nil {
			remove, err = p.create(folder, name, ours)
		}
		if err == nil {
			return path.Join(folder, name), remove, nil
		}
		failures = append(failures, err.Error())
	}
	return "", nil, fmt.Errorf("it cannot read %s, and has no place for a copy (%s); mount the file there", library, strings.Join(failures, "; "))
}

// canLoad reports whether the process sees our file at the same path, and may read and execute it.
func (p *Process) canLoad(library string) bool {
	theirs, err := p.open(library)
	if err != nil {
		return false
	}
	defer func() { _ = theirs.Close() }()
	path := fmt.Sprintf("/proc/self/fd/%d", theirs.Fd())
	return sameFile(path, library) && allowsCode(path)
}

func (p *Process) checkFolder(folder string) error {
	handle, err := p.locate(folder)
	if err != nil {
		return err
	}
	defer handle.Close()
	if !allowsCode(handle.Path()) {
		return errors.New(folder + " is mounted noexec")
	}
	return nil
}

func allowsCode(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Flags&unix.ST_NOEXEC == 0
}
