// Package push delivers profiles to a server, at least once, from folders and from the JVMs that it
// follows.
package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
)

const (
	parallel = 8 // requests
	// A round ends after so many periods, so that one that has failed does not wait for a whole backlog.
	roundSize    = 1024
	pollInterval = time.Second
	// Bounds of the pause after a failure, which doubles.
	firstPause, longestPause = 500 * time.Millisecond, 30 * time.Second
)

// Pusher sends to one server.
type Pusher struct {
	server  *protocol.Server
	service string // or "" for each profile's program
	log     func(format string, args ...any)

	mu      sync.Mutex
	sources []*source
	files   []*spool.Period
	retries map[*spool.Period]*retry
	logged  map[string]time.Time

	encoding      sync.Mutex
	halvings      atomic.Int32 // of the size of a part
	sent, refused atomic.Int64 // periods
	progress      atomic.Int64 // counts the parts that the server has answered
}

// retry is the state of a period whose delivery has failed.
type retry struct {
	failures int
	due      time.Time
	cause    error
	refused  bool // the server has refused a part of it
}

// New takes the function that prints messages for the user.
func New(server *protocol.Server, service string, log func(format string, args ...any)) *Pusher {
	return &Pusher{server: server, service: service, log: log, retries: map[*spool.Period]*retry{}, logged: map[string]time.Time{}}
}

// Sent is the number of periods that have arrived.
func (p *Pusher) Sent() int { return int(p.sent.Load()) }

// Run sends until ending is done. It then sends what is left, unless the server takes nothing for as
// long as timeout. It fails if any profile has not arrived.
func (p *Pusher) Run(ending context.Context, timeout time.Duration) error {
	defer p.closeSources()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ending, func() { p.cancelWhenStalled(ctx, cancel, timeout) })()
	var failure *protocol.Failure
	for failures := 0; ; {
		last := ending.Err() != nil
		due, waiting := p.due(last)
		switch {
		case last && waiting == 0 && p.refused.Load() > 0:
			return fmt.Errorf("%s could not be delivered", Count(int(p.refused.Load())))
		case last && waiting == 0:
			return nil
		case ctx.Err() != nil || last && failure != nil && failure.Verdict == protocol.Misconfigured:
			return p.undelivered(waiting, failure)
		}
		pause := pollInterval
		if len(due) > 0 {
			if failures > 0 { // one request shows whether the server is back
				due = due[:1]
			}
			if latest := p.round(ctx, due); latest != nil {
				failure, pause = latest, max(latest.After, backoff(failures, longestPause))
				failures++
				if !last || latest.Verdict != protocol.Misconfigured {
					p.logOnce(latest.Cause(), "cannot push to %v: %v; the profiles wait on disk", p.server, latest)
				}
			} else if ctx.Err() == nil {
				if failures > 0 {
					p.recovered(failure)
				}
				if last || failures > 0 || len(due) == roundSize {
					pause = 0
				}
				failures, failure = 0, nil
			}
		}
		wake := ending
		if last || failure != nil && failure.After > 0 {
			wake = ctx
		}
		if !last || failure == nil || failure.Verdict != protocol.Misconfigured {
			sleep(wake, pause)
		}
	}
}

// cancelWhenStalled gives up when nothing has arrived for as long as timeout.
func (p *Pusher) cancelWhenStalled(ctx context.Context, giveUp func(), timeout time.Duration) {
	for seen := int64(-1); ctx.Err() == nil && p.progress.Load() != seen; sleep(ctx, timeout) {
		seen = p.progress.Load()
	}
	giveUp()
}

func (p *Pusher) undelivered(waiting int, failure *protocol.Failure) error {
	cause := errors.New("it does not answer")
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.retries {
		cause = cmp.Or(t.cause, cause)
	}
	if failure != nil {
		cause = failure
	}
	return fmt.Errorf("cannot push %s to %v: %w", Count(waiting), p.server, cause)
}

// due gives the oldest periods that may be sent now, and counts all that wait.
func (p *Pusher) due(last bool) (due []*spool.Period, waiting int) {
	all := p.waiting(last)
	waiting = len(all)
	p.mu.Lock()
	defer p.mu.Unlock()
	failures := func(period *spool.Period) int { return cmp.Or(p.retries[period], &retry{}).failures }
	due = slices.DeleteFunc(all, func(period *spool.Period) bool {
		return p.retries[period] != nil && time.Now().Before(p.retries[period].due)
	})
	slices.SortStableFunc(due, func(a, b *spool.Period) int {
		return cmp.Or(cmp.Compare(failures(a), failures(b)), cmp.Compare(a.Began, b.Began), cmp.Compare(a.Path, b.Path))
	})
	return due[:min(len(due), roundSize)], waiting
}

// round sends several periods at once. After a failure it starts no more, and lets the others finish.
func (p *Pusher) round(ctx context.Context, due []*spool.Period) *protocol.Failure {
	var failure atomic.Pointer[protocol.Failure]
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, period := range due {
		group.Go(func() error {
			if failure.Load() == nil {
				if f := p.deliver(ctx, period); f != nil && ctx.Err() == nil {
					failure.CompareAndSwap(nil, f)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return failure.Load()
}

// backoff is random, so that a fleet does not come back all at once.
func backoff(failures int, longest time.Duration) time.Duration {
	pause := min(firstPause<<min(failures, 20), longest)
	return pause/2 + rand.N(pause/2)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// logOnce keeps a lasting fault from filling the log.
func (p *Pusher) logOnce(cause, format string, args ...any) {
	const quiet = 10 * time.Minute
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.logged, func(_ string, at time.Time) bool { return time.Since(at) > quiet })
	if _, isRecent := p.logged[cause]; !isRecent {
		p.logged[cause] = time.Now()
		p.log(format, args...)
	}
}

// recovered logs once that a failure is over.
func (p *Pusher) recovered(from *protocol.Failure) {
	p.logOnce("after "+from.Cause(), "%v takes profiles again", p.server)
}

// Count gives a number of profiles in words.
func Count(profiles int) string {
	if profiles == 1 {
		return "1 profile"
	}
	return fmt.Sprint(profiles, " profiles")
}
