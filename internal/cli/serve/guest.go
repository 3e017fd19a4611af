package serve

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// Guest is the Source of a JVM. Requests that come together share one profile, and one that nobody
// has asked for is not parsed.
type Guest struct {
	Options string // of the recording

	agent *attach.Agent
	ended chan struct{}
	err   error // why it has ended, unless the JVM has exited

	mu   sync.Mutex
	next *answer // nil while nobody waits
}

type answer struct {
	ready   chan struct{}
	profile func() (*profile.Profile, error)
}

// Join starts a recording, or shares the one that is running, for as long as the agent's connection lasts.
func Join(ctx context.Context, agent *attach.Agent, options string) (*Guest, error) {
	reply, err := agent.Ask(ctx, control.Join, options)
	if err != nil {
		return nil, err
	}
	g := &Guest{Options: reply.Status.Options, agent: agent, ended: make(chan struct{})}
	go g.receive()
	return g, nil
}

// receive cannot tell a checkpoint from the answer to a request, and need not: both are new.
func (g *Guest) receive() {
	defer close(g.ended)
	for last := false; !last; {
		reply, err := g.agent.Receive(context.Background())
		g.mu.Lock()
		a := g.next
		if g.next, last = nil, reply.Final || err != nil; last {
			if a == nil {
				a = &answer{ready: make(chan struct{})}
			}
			g.next, g.err = a, err // it answers all who come later
		}
		g.mu.Unlock()
		if a != nil {
			a.profile = sync.OnceValues(func() (*profile.Profile, error) {
				if err != nil {
					return nil, err
				}
				return attach.ProfileOf(reply)
			})
			close(a.ready)
		}
	}
}

// Now implements Source.
func (g *Guest) Now(ctx context.Context) (*profile.Profile, error) {
	const patience = 30 * time.Second
	g.mu.Lock()
	if g.next == nil {
		g.next = &answer{ready: make(chan struct{})}
		_ = g.agent.Send(control.Dump, "") // a failure shows in receive
	}
	a := g.next
	g.mu.Unlock()
	select {
	case <-a.ready:
		return a.profile()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(patience):
		return nil, errors.New("it does not answer, and may be paused")
	}
}

// Ended implements Source.
func (g *Guest) Ended() <-chan struct{} { return g.ended }

// Err may be called once it has ended.
func (g *Guest) Err() error { return g.err }
