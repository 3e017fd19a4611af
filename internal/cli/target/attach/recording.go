package attach

import (
	"context"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/delta"
	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/control"
)

// Recording lasts until its connection closes, so it cannot outlive the CLI.
type Recording struct {
	*Agent
	Shared  bool     // it is part of one that was running
	Options string   // those that the agent uses
	Missing []string // as in control.Status
	// Updates gets the agent's checkpoints, and the answers to control.Dump and control.Leave. It
	// gets nothing after one that is Final.
	Updates <-chan Update
}

// Update is the profile since the recording began, or why there is none.
type Update struct {
	Profile *profile.Profile
	Final   bool
	Err     error
}

// Record starts a recording, or shares the one that is running.
func (a *Agent) Record(ctx context.Context, options string) (*Recording, error) {
	reply, err := a.Ask(ctx, control.Join, options)
	var before *profile.Profile
	if err == nil && reply.Profile != nil {
		before, err = ProfileOf(reply)
	}
	if err != nil {
		return nil, err
	}
	updates := make(chan Update, 1)
	go func() {
		for u := (Update{}); !u.Final; updates <- u {
			u = a.nextUpdate(before)
		}
	}()
	return &Recording{a, before != nil, reply.Status.Options, reply.Status.Missing, updates}, nil
}

func (a *Agent) nextUpdate(before *profile.Profile) Update {
	var p *profile.Profile
	reply, err := a.Receive(context.Background())
	if err == nil {
		p, err = ProfileOf(reply)
	}
	if err == nil && before != nil {
		p, err = delta.Since(before, p)
	}
	return Update{p, reply.Final || err != nil, err}
}

// End asks for the Final update, which comes in a limited time even from a JVM that is paused.
func (r *Recording) End() {
	_ = r.SetReadDeadline(time.Now().Add(replyPatience))
	_ = r.Send(control.Leave, "") // a failure shows in Updates
}

// ProfileOf checks what the agent has sent as any file is checked: the JVM's user can send anything.
func ProfileOf(reply control.Reply) (*profile.Profile, error) {
	p, err := load.Parse(reply.Profile)
	if err != nil {
		return nil, fmt.Errorf("its profile is unreadable: %w", err)
	}
	return p, nil
}
