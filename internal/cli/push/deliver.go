package push

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/push/flat"
	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
)

// Pyroscope takes 16,000 samples by default, and never more than its rate's burst of 2 MB.
const (
	partBytes    = 1 << 20
	partSamples  = 16000
	mostHalvings = 6
)

// deliver sends what the server lacks of a period. After a failure, the period waits for another try.
func (p *Pusher) deliver(ctx context.Context, period *spool.Period) *protocol.Failure {
	data, err := period.Read()
	var whole *flat.Profile
	if err == nil {
		if whole, err = flat.Parse(data); err != nil {
			err = fmt.Errorf("cannot read %s: %w", period.Path, err)
		}
	}
	if err != nil {
		p.unreadable(period, err)
		return nil
	}
	origin := p.origin(whole, data)
	next := func(from int) (*flat.Part, int32) {
		halvings := p.halvings.Load()
		return whole.Next(from, flat.Limits{Bytes: partBytes >> halvings, Samples: partSamples >> halvings}, p.server.Form(origin.Service)), halvings
	}
	for part, halvings := next(period.Position); part != nil; part, halvings = next(period.Position) {
		switch failure := p.server.Send(ctx, origin, part); {
		case failure == nil:
		case failure.Verdict == protocol.TooLarge && p.halve(part, halvings):
			continue
		case failure.Verdict == protocol.TooLarge || failure.Verdict == protocol.Refused:
			p.note(period, func(t *trouble) { t.refused = true })
			p.sayOnce(failure.Cause(), "%v refuses the %s of %s: %v; such files stay on disk", p.server, part.Kind, period.Path, failure)
		case failure.Verdict == protocol.Faulty:
			p.postpone(period, failure)
			return failure
		default:
			return failure
		}
		p.progress.Add(1)
		p.complain(period.Advance(part.To))
	}
	p.finish(period)
	return nil
}

// halve makes all later parts smaller than this one, if they can be.
func (p *Pusher) halve(part *flat.Part, from int32) bool {
	to := from + 1
	for partBytes>>to > part.Size/2 && to < mostHalvings {
		to++
	}
	if to > mostHalvings || len(part.Samples) == 1 {
		return false
	}
	p.halvings.CompareAndSwap(from, to)
	return true
}

func (p *Pusher) origin(whole *flat.Profile, data []byte) protocol.Origin {
	o := protocol.Origin{Digest: sha256.Sum256(data), Host: whole.Comment("host")}
	o.Service = cmp.Or(p.service, strings.TrimSuffix(whole.Comment("program"), ".jar"), "java")
	if o.PID, _ = strconv.Atoi(whole.Comment("pid")); o.Host == "" {
		o.Host, _ = os.Hostname()
	}
	return o
}

// unreadable gives a period up only if its file is gone or at fault.
func (p *Pusher) unreadable(period *spool.Period, err error) {
	_, isSystems := errors.AsType[unix.Errno](err)
	switch inSpool := period.Began != ""; {
	case inSpool && errors.Is(err, fs.ErrNotExist):
		p.sayOnce("deleted", "%s was deleted before it could be sent; a larger --keep lets more periods wait", period.Path)
	case inSpool && isSystems:
		p.complain(err)
		p.postpone(period, err)
		return
	default:
		p.say("%v", err)
	}
	p.note(period, func(t *trouble) { t.refused = true })
	p.finish(period)
}

func (p *Pusher) postpone(period *spool.Period, cause error) {
	p.note(period, func(t *trouble) {
		t.cause, t.faults, t.due = cause, t.faults+1, time.Now().Add(backoff(t.faults, 10*time.Minute))
	})
}

func (p *Pusher) note(period *spool.Period, change func(*trouble)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state[period] = cmp.Or(p.state[period], &trouble{})
	change(p.state[period])
}

func (p *Pusher) finish(period *spool.Period) {
	p.mu.Lock()
	arrived := p.state[period] == nil || !p.state[period].refused
	delete(p.state, period)
	p.files = slices.DeleteFunc(p.files, func(other *spool.Period) bool { return other == period })
	p.mu.Unlock()
	if p.complain(period.Finish(arrived)); arrived {
		p.sent.Add(1)
	} else {
		p.refused.Add(1)
	}
}

// complain tells of trouble with a file. That of the next file is as a rule the same.
func (p *Pusher) complain(err error) {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		p.sayOnce(errno.Error(), "%v", err)
	} else if err != nil {
		p.sayOnce(err.Error(), "%v", err)
	}
}
