package running

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Ticker ticks once in each interval, at a random moment, so that no period in a program can fall
// into step with it. Go's own timers are too coarse below a millisecond.
type Ticker struct {
	mu      sync.Mutex
	stopped bool
}

// Run ticks until Stop. It takes over the calling goroutine's thread, which ends with the goroutine.
func (t *Ticker) Run(interval time.Duration, tick func(span time.Duration)) {
	const longestSleep = 200 * time.Millisecond // bounds how long Run outlasts Stop
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	for start, span := now(), interval; ; {
		due := start + rand.N(interval)
		for at := now(); at < due; at = now() {
			until := unix.NsecToTimespec(int64(min(due, at+longestSleep)))
			_ = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &until, nil)
			if until.Nano() < int64(due) && !t.locked(func() {}) {
				return
			}
		}
		if !t.locked(func() { tick(span) }) {
			return
		}
		span = max(interval, (now() - start).Truncate(interval))
		start += span
	}
}

func (t *Ticker) locked(do func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		do()
	}
	return !t.stopped
}

// Stop returns when no tick runs, or ever will.
func (t *Ticker) Stop() { t.locked(func() { t.stopped = true }) }

var origin, originClock = time.Now(), func() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts)
	return time.Duration(ts.Nano())
}()

// now reads CLOCK_MONOTONIC without a system call.
func now() time.Duration { return originClock + time.Since(origin) }
