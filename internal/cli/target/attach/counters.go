package attach

import (
	"errors"
	"os"
)

// Reasons why a process has no file of counters.
var (
	ErrNoJVM      = errors.New("the process is no JVM")
	ErrNoCounters = errors.New("the JVM shares no counters; start it without -XX:-UsePerfData and -XX:+PerfDisableSharedMem, and with a /tmp that it can write")
)

// OpenCounters opens the file of the JVM's counters. It keeps their last values when the JVM has ended.
func (p *Process) OpenCounters() (*os.File, error) {
	switch {
	case p.jvm == "":
		return nil, ErrNoJVM
	case p.counterFile == "":
		return nil, ErrNoCounters
	}
	return p.open(p.counterFile)
}
