package attach

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
)

const useAgentPath = "restart it with -agentpath instead"

const startupTime = 3 * time.Second

var errStarting = errors.New("it has not finished starting; if it waits for a debugger, let it run first")

// Obstacle is why the JVM cannot be profiled now, as far as that shows without the agent's library.
func (p *Process) Obstacle() error {
	if err := cmp.Or(p.denied, p.checkRunning()); err != nil || p.HasAgent() {
		return err
	}
	return p.checkAttachable()
}

func (p *Process) checkRunning() error {
	// A shell that has just forked, or a script that ends in exec, may be about to become a JVM.
	const execTimeout, launcherTimeout = time.Second, 10 * time.Second
	switch {
	case p.isIn("Tt"):
		return fmt.Errorf("it is stopped; let it go on first, in its debugger or with kill -CONT %d", p.PID)
	case p.jvm != "":
		return nil
	case p.age < execTimeout || (p.launcher || p.Name == "java") && p.age < launcherTimeout:
		return errStarting
	}
	return fmt.Errorf("it is %s, not a JVM; jprof ps lists the JVMs", p.Name)
}

func (p *Process) checkAttachable() error {
	arguments := p.arguments()
	switch {
	case p.musl:
		return errors.New("it runs on musl, which cannot load the agent; use a JDK and an image that are built on glibc")
	case strings.HasPrefix(p.counters.Strings["sun.rt.jvmCapabilities"], "0") || isSet(arguments, "DisableAttachMechanism", false):
		return errors.New("it runs with -XX:+DisableAttachMechanism; " + useAgentPath)
	case !isSet(arguments, "EnableDynamicAgentLoading", true):
		return errDynamicLoading
	case p.IsStarting():
		return errStarting
	}
	return nil
}

var errDynamicLoading = errors.New("it does not allow agents to be loaded while it runs; restart it with -XX:+EnableDynamicAgentLoading, or with -agentpath")

// IsStarting is true until SIGQUIT is sure to reach the thread that starts the attach listener. Before
// then the signal ends the process, or on newer JDKs is dropped.
func (p *Process) IsStarting() bool {
	switch {
	case p.counters.Strings != nil:
		return !p.counters.Started
	case isSet(p.arguments(), "ReduceSignalUsage", false): // it installs no handler that would show the end of its start
		return p.age < startupTime
	case !p.hasQuit("SigCgt"):
		return p.age < startTimeout
	case path.Base(path.Dir(path.Dir(p.jvm))) != "lib":
		// JDK 8 has a folder for the processor there. It names no thread, and installs the handler last.
		return false
	}
	return !p.hasThread("Signal Dispatch") && p.age < startTimeout
}

func (p *Process) checkSignal() error {
	switch quiet := isSet(p.arguments(), "ReduceSignalUsage", false); {
	case quiet && p.age < startupTime: // another thread makes the socket
		return errStarting
	case quiet:
		return fmt.Errorf("it runs with -Xrs, and its socket /tmp/%s has been deleted; restart it, and keep cleaners away from that file", p.hotspotSocket())
	case !p.hasQuit("SigCgt"):
		return errors.New("it has no attach socket and no handler for SIGQUIT, which would end it; " + useAgentPath)
	}
	return nil
}

// checkDescriptors refuses a JVM that is out of descriptors: HotSpot's listener ends at its first failure to accept.
func (p *Process) checkDescriptors() error {
	const needed = 6
	limits, err := p.proc.Limits()
	open, otherErr := p.proc.FileDescriptorsLen()
	if err == nil && otherErr == nil && uint64(open+needed) > limits.OpenFiles {
		return fmt.Errorf("it has used up its %d file descriptors; raise the limit with prlimit --pid %d --nofile=N", limits.OpenFiles, p.PID)
	}
	return nil
}
