// Command agent is libjprof.so, the library that a JVM loads. It answers the JVM's commands and the
// CLI's. Build it with make, which adds the linker scripts that the shim needs.
package main

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../build/include
#include "entry.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/shim"
	"jprof/internal/shared/control"
)

// A library's main never runs.
func main() {}

func init() {
	var a agent
	shim.Go(func() { shim.Serve(a.answer) })
}

type agent struct {
	server
	planned *plan // by -agentpath, for when the VM has started
	listens bool  // -agentpath has asked for the socket
	last    lastValues
}

func (a *agent) answer(command int, text string) int {
	var err error
	switch command {
	case C.JPROF_LOAD:
		err = a.load(text)
		if err != nil && !isMistake(err) {
			shim.Say("%v; the JVM runs without a recording", err)
			return 0
		}
	case C.JPROF_INIT:
		err = a.vmStarted()
	case C.JPROF_ATTACH:
		a.attached.Store(!a.listens)
		if text == control.ListenOnly { // the CLI reports the failure itself
			return errno(a.listen(library()))
		}
		err = a.attach(text)
	case C.JPROF_DEATH:
		a.vmDying()
	case C.JPROF_EXIT:
		a.processExiting()
	case C.JPROF_API_START:
		err = a.programStarts(text)
	case C.JPROF_API_STOP:
		err = a.programStops()
	case C.JPROF_API_DUMP:
		err = a.programDumps(text)
	}
	if err != nil {
		shim.Say("%v", err)
	}
	return errno(err)
}

func library() string { return C.GoString(C.jprof_library()) }

func errno(err error) int {
	if err == nil {
		return 0
	}
	if number, ok := errors.AsType[unix.Errno](err); ok {
		return int(number)
	}
	return int(unix.EINVAL)
}

func (a *agent) load(text string) (err error) {
	a.listens = true
	if folder, ok := strings.CutPrefix(text, control.CountInto); ok {
		a.last.folder = folder
		return nil
	}
	if strings.EqualFold(strings.TrimSpace(text), control.ListenOnly) {
		a.recorder.sinceLaunch = true
		_, err = newPlan("", noFile) // from now on, the compilers describe every instruction
		return err
	}
	// A JVM that passes its own flags on gives its child those of JAVA_TOOL_OPTIONS twice.
	if a.planned != nil {
		if text != a.planned.text {
			shim.Say("the agent is loaded twice, so it uses the options %q and ignores %q; check JAVA_TOOL_OPTIONS", a.planned.text, text)
		}
		return nil
	}
	a.recorder.sinceLaunch = true
	a.planned, err = newPlan(text, namedFile)
	return err
}

// vmStarted begins what -agentpath has asked for.
func (a *agent) vmStarted() (err error) {
	if !a.listens {
		return nil
	}
	if a.planned != nil {
		err = a.recorder.start(a.planned)
		a.planned = nil
	} else {
		a.recorder.releaseMemory()
	}
	_ = a.listen(library()) // /tmp may be closed to the JVM; the CLI says so when it needs the socket
	if a.last.folder != "" {
		err = errors.Join(err, a.last.begin())
	}
	return err
}

// attach serves jcmd, which takes options or the word "stop".
func (a *agent) attach(text string) error {
	defer a.recorder.releaseMemory()
	_ = a.listen(library())
	text = strings.Trim(text, `"' `)
	if strings.EqualFold(text, string(control.Stop)) {
		_, err := a.recorder.stop()
		return err
	}
	p, err := newPlan(text, namedFile)
	if err != nil && !strings.Contains(text, "=") {
		return fmt.Errorf(`%w; jcmd drops what follows "=" unless it gets quotes, as in '"interval=1ms"'`, err)
	} else if err != nil {
		return err
	}
	if a.attached.Load() {
		discoverLater()
	}
	return a.recorder.start(p)
}
