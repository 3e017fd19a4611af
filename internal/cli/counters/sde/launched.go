package sde

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/scratch"
	"jprof/internal/shared/control"
)

// launched is the JVMs of a command. Each announces itself in a folder, and leaves its last values there.
type launched struct {
	patterns []string
	folder   *scratch.Folder
	jvms     []*jvm
	byName   map[string]*jvm
}

func newLaunched(patterns []string, library string, target *counters.Target) (counters.Set, error) {
	folder, err := scratch.New("jprof-stat-")
	if err != nil {
		return nil, err
	}
	list := filepath.Join(folder.Path, control.PatternsFile)
	// The folder's default ACL would keep it from a JVM of another user.
	if err := errors.Join(os.WriteFile(list, []byte(strings.Join(patterns, "\n")), 0o600), os.Chmod(list, 0o644)); err != nil {
		folder.Remove()
		return nil, err
	}
	target.JavaOptions = append(target.JavaOptions, "-agentpath:"+folder.Offer(library)+"="+control.CountInto+folder.Path)
	return &launched{patterns: patterns, folder: folder, byName: map[string]*jvm{}}, nil
}

func (*launched) Start(int) {}

func (l *launched) Read(last bool) []counters.Reading {
	files, _ := os.ReadDir(l.folder.Path) // without the folder, no event is found
	for _, file := range files {
		name := file.Name()
		if !control.IsSocketName(name) {
			continue
		}
		if l.byName[name] == nil {
			l.byName[name] = &jvm{}
			l.jvms = append(l.jvms, l.byName[name])
		}
		l.update(l.byName[name], name, last)
	}
	if last && len(l.jvms) == 0 {
		return merge(l.patterns, []*jvm{{err: errors.New("not found: the command started no JVM")}})
	}
	return merge(l.patterns, l.jvms)
}

// update asks over the socket first. A JVM that has closed its socket has already written its file.
func (l *launched) update(j *jvm, name string, last bool) {
	if j.final {
		return
	}
	if j.agent == nil {
		j.err = errKilled
		if conn, _, err := control.Dial(filepath.Join(control.Folder, name)); err == nil {
			j.follow(&attach.Agent{Conn: control.NewConn(conn)})
		}
	}
	j.ask(l.patterns)
	if j.err == nil {
		return
	}
	if data := l.lastValues(name); len(data) > 0 {
		j.take(data[1:], true)
	} else if !last && len(j.values) == 0 {
		j.err = nil // it may have no socket, and still leave its values
	}
}

func (l *launched) lastValues(name string) []byte {
	const largest = 64 << 20
	file, err := l.folder.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, largest))
	return data
}

func (l *launched) Close() {
	for _, j := range l.jvms {
		j.close()
	}
	l.folder.Remove()
}
