package attach

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

const (
	startTimeout    = time.Minute
	listenerTimeout = 10 * time.Second
	replyTimeout    = 30 * time.Second // the largest profile takes some seconds
)

// ErrNoAgent is the result of Connect for a JVM without the agent, if it is not to be loaded.
var ErrNoAgent = errors.New("it is not recording; begin with jprof start")

// Connect reaches the agent in a JVM, and loads it from library if that is not "". It waits for a JVM
// that is still starting, and calls waiting once if that takes a while.
func Connect(ctx context.Context, pid int, library string, waiting func()) (*Agent, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errStarting)
	defer cancel()
	defer time.AfterFunc(2*time.Second, waiting).Stop()
	var handle *os.Process
	for pause := 5 * time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		p, err := Inspect(pid)
		if err != nil {
			return nil, err
		}
		if handle == nil {
			// The handle is a pidfd, so no signal reaches another process that gets the same id.
			if handle, err = os.FindProcess(p.PID); err != nil {
				return nil, err
			}
			defer func() { _ = handle.Release() }()
		}
		conn, err := p.reach(ctx, handle, library)
		if err == nil {
			return newAgent(p, conn, library)
		}
		if !p.Alive() {
			return nil, ErrEnded
		}
		if errors.Is(err, errStarting) {
			err = sleep(ctx, pause)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (p *Process) dialAgent() (*os.File, error) {
	return p.dial(control.SocketName(p.namespace, p.innerPID))
}

func (p *Process) reach(ctx context.Context, handle *os.Process, library string) (*os.File, error) {
	if err := p.checkRunning(); err != nil {
		return nil, err
	}
	if conn, err := p.dialAgent(); !errors.Is(err, errNoSocket) {
		return conn, err
	}
	switch {
	case p.IsStarting() && (p.HasAgent() || library == ""):
		return nil, errStarting
	case library == "" && !p.HasAgent():
		return nil, ErrNoAgent
	}
	if err := cmp.Or(p.checkAttachable(), p.checkDescriptors()); err != nil {
		return nil, err
	}
	// A second signal would make the JVM print its threads, and a second copy would stay mapped. The
	// lock is on a folder that no other user can open.
	if folder, err := os.Open(p.path("fd")); err == nil {
		defer func() { _ = folder.Close() }()
		output.Lock(folder, listenerTimeout)
	}
	if conn, err := p.dialAgent(); !errors.Is(err, errNoSocket) {
		return conn, err
	}
	if err := p.loadAgent(ctx, handle, library); err != nil {
		return nil, err
	}
	conn, err := p.dialAgent()
	if errors.Is(err, errNoSocket) {
		err = errors.New("the agent that is loaded opens no socket, so it is another version; restart the JVM")
	}
	return conn, err
}

// loadAgent loads the library. If it is loaded already, loading the same path only makes it listen again.
func (p *Process) loadAgent(ctx context.Context, handle *os.Process, library string) error {
	inside := p.agent
	if inside == "" {
		var remove func()
		err := p.checkLibc(library)
		if err == nil {
			inside, remove, err = p.offer(library)
		}
		if err != nil {
			return err
		}
		defer remove()
	}
	conn, err := p.dialHotSpot(ctx, handle)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return requestLoad(ctx, conn, inside)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
