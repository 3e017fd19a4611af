package push

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/push/part"
	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
)

// By default Pyroscope takes 16,000 samples in a request, and no more bytes than its rate limit's burst of 2 MB.
const (
	partBytes   = 1 << 20
	partSamples = 16000
	maxHalvings = 6
)

// largePeriod is the size of a file that takes some megabytes to parse.
const largePeriod = 64 << 10

// deliver sends what the server lacks of a period. After a failure, the period waits for another try.
func (p *Pusher) deliver(ctx context.Context, period *spool.Period) *protocol.Failure {
	requests, halvings, err := p.encode(period)
	if err != nil {
		p.unreadable(period, err)
		return nil
	}
	for _, r := range requests {
		switch failure := p.server.Send(ctx, r.body); {
		case failure == nil:
		case failure.Verdict == protocol.TooLarge && p.halve(r, halvings):
			return p.deliver(ctx, period) // the rest, in smaller parts
		case failure.Verdict == protocol.TooLarge || failure.Verdict == protocol.Refused:
			p.updateRetry(period, func(t *retry) { t.refused = true })
			p.logOnce(failure.Cause(), "%v refuses the %s of %s: %v; such files stay on disk", p.server, r.kind, period.Path, failure)
		case failure.Verdict == protocol.ServerError:
			p.postpone(period, failure)
			return failure
		default:
			return failure
		}
		p.progress.Add(1)
		p.logError(period.Advance(r.end))
	}
	p.finish(period)
	return nil
}

// request is an encoded part.
type request struct {
	body          []byte
	kind          string
	end           part.Position
	size, samples int
}

// encode prepares the requests for what has not been sent of a period. A parsed profile takes many
// times the memory of its requests, so only one exists at a time, and none while we wait for the server.
func (p *Pusher) encode(period *spool.Period) (requests []request, halvings int32, err error) {
	p.encoding.Lock()
	defer p.encoding.Unlock()
	data, err := period.Read()
	if err != nil {
		return nil, 0, err
	}
	// A collection costs little once this profile is garbage, and much in the middle of the next.
	if len(data) > largePeriod {
		defer runtime.GC()
	}
	whole, err := spool.Limits.Parse(data)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read %s: %w", period.Path, err)
	}
	halvings = p.halvings.Load()
	origin, limits := p.origin(whole, data), part.Limits{Bytes: partBytes >> halvings, Samples: partSamples >> halvings}
	for next := range part.From(whole, period.Position, limits, p.server.Options(origin.Service)) {
		body, err := p.server.Encode(origin, next)
		if err != nil {
			return nil, 0, fmt.Errorf("cannot encode %s: %w", period.Path, err)
		}
		requests = append(requests, request{body, next.Kind, next.To, next.Size, len(next.Sample)})
	}
	return requests, halvings, nil
}

// halve makes all later parts smaller than this request's, if they can be.
func (p *Pusher) halve(tooLarge request, from int32) bool {
	to := from + 1
	for partBytes>>to > tooLarge.size/2 && to < maxHalvings {
		to++
	}
	if to > maxHalvings || tooLarge.samples == 1 {
		return false
	}
	p.halvings.CompareAndSwap(from, to)
	return true
}

func (p *Pusher) origin(whole *profile.Profile, data []byte) protocol.Origin {
	comment := func(key string) string { return strings.ToValidUTF8(model.Comment(whole.Comments, key), "\ufffd") }
	o := protocol.Origin{Digest: sha256.Sum256(data), Host: comment("host")}
	o.Service = cmp.Or(p.service, strings.TrimSuffix(comment("program"), ".jar"), "java")
	o.PID, _ = strconv.Atoi(comment("pid"))
	if o.Host == "" {
		o.Host, _ = os.Hostname()
	}
	return o
}

// unreadable gives a period up only if its file is gone or damaged.
func (p *Pusher) unreadable(period *spool.Period, err error) {
	_, isSystemError := errors.AsType[unix.Errno](err)
	switch inSpool := period.Began != ""; {
	case inSpool && errors.Is(err, fs.ErrNotExist):
		p.logOnce("deleted", "%s was deleted before it could be sent; a larger --keep lets more periods wait", period.Path)
	case inSpool && isSystemError:
		p.logError(err)
		p.postpone(period, err)
		return
	default:
		p.log("%v", err)
	}
	p.updateRetry(period, func(t *retry) { t.refused = true })
	p.finish(period)
}

func (p *Pusher) postpone(period *spool.Period, cause error) {
	p.updateRetry(period, func(t *retry) {
		t.cause, t.failures, t.due = cause, t.failures+1, time.Now().Add(backoff(t.failures, 10*time.Minute))
	})
}

func (p *Pusher) updateRetry(period *spool.Period, change func(*retry)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retries[period] = cmp.Or(p.retries[period], &retry{})
	change(p.retries[period])
}

func (p *Pusher) finish(period *spool.Period) {
	p.mu.Lock()
	arrived := p.retries[period] == nil || !p.retries[period].refused
	delete(p.retries, period)
	p.files = slices.DeleteFunc(p.files, func(other *spool.Period) bool { return other == period })
	p.mu.Unlock()
	p.logError(period.Finish(arrived))
	if arrived {
		p.sent.Add(1)
	} else {
		p.refused.Add(1)
	}
}

// logError logs a problem with a file once for each cause, since the next file usually has the same.
func (p *Pusher) logError(err error) {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		p.logOnce(errno.Error(), "%v", err)
	} else if err != nil {
		p.logOnce(err.Error(), "%v", err)
	}
}
