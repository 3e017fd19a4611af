package attach

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/delta"
	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/control"
)

// Client takes part in a recording until its connection closes, so the recording cannot outlive the CLI.
type Client struct {
	*Agent
	Shared  bool     // it has joined a recording that was already running
	Options string   // those that the agent uses
	Missing []string // as in control.Status

	start Snapshot // of a shared recording, when the client joined it
}

// Snapshot is the whole recording up to some moment, or the reason why there is none.
type Snapshot struct {
	// Profile parses it on the first call. All callers get the same profile, or else Err.
	Profile func() (*profile.Profile, error)
	Final   bool
	Err     error
}

func newSnapshot(reply control.Reply, err error) Snapshot {
	return Snapshot{Final: reply.Final || err != nil, Err: err, Profile: sync.OnceValues(func() (*profile.Profile, error) {
		if err != nil {
			return nil, err
		}
		return ProfileOf(reply)
	})}
}

// Join starts a recording, or shares the one that is running.
func (a *Agent) Join(ctx context.Context, options string) (*Client, error) {
	reply, err := a.Ask(ctx, control.Join, options)
	if err != nil {
		return nil, err
	}
	return &Client{a, reply.Profile != nil, reply.Status.Options, reply.Status.Missing, newSnapshot(reply, nil)}, nil
}

// Next waits for a checkpoint, or for the answer to RequestSnapshot or End. None follows a Final one.
func (c *Client) Next() Snapshot { return newSnapshot(c.Receive(context.Background())) }

// RequestSnapshot asks for one now. A failure shows in Next.
func (c *Client) RequestSnapshot() { _ = c.Send(control.Dump, "") }

// End asks for the Final snapshot, which comes in a limited time even from a JVM that is paused.
func (c *Client) End() {
	_ = c.SetReadDeadline(time.Now().Add(replyTimeout))
	_ = c.Send(control.Leave, "") // a failure shows in Next
}

// Recording is a Client whose snapshots arrive on a channel, without what came before it joined.
type Recording struct {
	*Client
	Updates <-chan Update // gets nothing after one that is Final
}

// Update is the profile since the client joined, or the reason why there is none.
type Update struct {
	Profile *profile.Profile
	Final   bool
	Err     error
}

// Record joins a recording, and parses every snapshot of it.
func (a *Agent) Record(ctx context.Context, options string) (*Recording, error) {
	c, err := a.Join(ctx, options)
	if err == nil && c.Shared {
		_, err = c.start.Profile()
	}
	if err != nil {
		return nil, err
	}
	updates := make(chan Update, 1)
	go func() {
		for u := (Update{}); !u.Final; updates <- u {
			u = c.nextUpdate()
		}
	}()
	return &Recording{c, updates}, nil
}

func (c *Client) nextUpdate() Update {
	snapshot := c.Next()
	p, err := snapshot.Profile()
	if err == nil && c.Shared {
		before, _ := c.start.Profile() // Record has checked it
		p, err = delta.Since(before, p)
	}
	return Update{p, snapshot.Final || err != nil, err}
}

// ProfileOf checks what the agent has sent as any file is checked: the JVM's user can send anything.
func ProfileOf(reply control.Reply) (*profile.Profile, error) {
	p, err := load.Parse(reply.Profile)
	if err != nil {
		return nil, fmt.Errorf("its profile is unreadable: %w", err)
	}
	return p, nil
}
