// Command agent is libjprof.so, the library that a JVM loads. It only answers the JVM's commands, and
// may import any package. Build it with make, which adds the linker scripts that the shim needs.
package main

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../build/include
#include "entry.h"
*/
import "C"

import (
	"errors"

	"jprof/internal/options"
	"jprof/internal/session"
	"jprof/internal/shim"
)

// A library's main never runs.
func main() {}

func init() {
	var a agent
	shim.Go(func() { shim.Serve(a.answer) })
}

type agent struct {
	prepared, started *session.Session
}

func (a *agent) answer(command int, text string) int {
	var err error
	switch command {
	case C.JPROF_LOAD:
		err = a.prepare(text)
	case C.JPROF_INIT:
		err = a.start()
	case C.JPROF_ATTACH:
		if err = a.prepare(text); err == nil {
			err = a.start()
		}
	case C.JPROF_DEATH:
		if a.started != nil {
			a.started.Stop()
		}
	}
	if err != nil {
		shim.Say("%v", err)
		return 1
	}
	return 0
}

func (a *agent) prepare(text string) error {
	if a.prepared != nil || a.started != nil {
		return errors.New("the agent is loaded twice; check JAVA_TOOL_OPTIONS")
	}
	config, err := options.Parse(text)
	if err == nil {
		a.prepared, err = session.Prepare(config)
	}
	return err
}

func (a *agent) start() error {
	s := a.prepared
	if a.prepared = nil; s == nil {
		return nil
	}
	if err := s.Start(); err != nil {
		return err
	}
	a.started = s
	return nil
}
