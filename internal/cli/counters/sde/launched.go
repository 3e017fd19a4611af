package sde

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// launched is the JVMs of a command. Each announces itself in a folder, and leaves its last values there.
type launched struct {
	patterns []string
	folder   string
	jvms     []*jvm
	byName   map[string]*jvm
}

func newLaunched(patterns []string, library string, target *counters.Target) (counters.Set, error) {
	temp, err := filepath.Abs(os.TempDir())
	l := &launched{patterns: patterns, byName: map[string]*jvm{}}
	if err == nil {
		l.folder, err = os.MkdirTemp(temp, "jprof-stat-")
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(l.folder, control.PatternsFile), []byte(strings.Join(patterns, "\n")), 0o600)
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("cannot make a folder for the counters: %w; set TMPDIR", err)
	}
	target.JavaOptions = append(target.JavaOptions, "-agentpath:"+library+"="+control.CountInto+l.folder)
	return l, nil
}

func (*launched) Start(int) {}

func (l *launched) Read(last bool) []counters.Reading {
	files, _ := os.ReadDir(l.folder) // without the folder, no event is found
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

// update looks at the file after the socket, which a JVM closes after it has written that.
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
	if j.ask(l.patterns); j.err == nil {
		return
	}
	if data, _ := os.ReadFile(filepath.Join(l.folder, name)); len(data) > 0 {
		j.take(data[1:], true)
	} else if !last && len(j.values) == 0 {
		j.err = nil // it may have no socket, and still leave its values
	}
}

func (l *launched) Close() {
	for _, j := range l.jvms {
		j.close()
	}
	_ = os.RemoveAll(l.folder)
}
