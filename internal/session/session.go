// Package session is one recording from its start to its file: it wires the JVM, an engine and the
// recording together, and runs the goroutine that reads samples. It may import any package of the agent.
package session

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/capture"
	"jprof/internal/export"
	"jprof/internal/options"
	"jprof/internal/output"
	"jprof/internal/recording"
	"jprof/internal/shim"
	"jprof/jvmti"
)

// Intercept stands between the rings and the recording. Tests replace it to check each sample.
var Intercept = func(r capture.Reader) capture.Reader { return r }

// Session is a recording that is about to start, is running, or has ended.
type Session struct {
	config    options.Config
	file      *output.File
	vm        *vm
	engine    engine
	recording *recording.Recording
	census    census
	comments  []string
	started   time.Time

	stopping atomic.Bool
	done     chan struct{}
}

// Prepare does all that can be done before the VM has started, and that can fail for the user's sake.
func Prepare(c options.Config) (*Session, error) {
	file, err := output.Profile(c.File, os.Getpid())
	if err != nil {
		return nil, err
	}
	return &Session{config: c, file: file, vm: openVM(), done: make(chan struct{})}, capture.Open()
}

// Start begins to sample a live VM. The caller's goroutine must be locked to its thread.
func (s *Session) Start() error {
	env, err := jvmti.Attach()
	if err != nil {
		return err
	}
	defer env.Detach()
	if err := s.vm.start(env); err != nil {
		return err
	}
	s.comments = []string{fmt.Sprintf("jvm: %s %s", env.Property("java.vm.name"), env.Property("java.vm.version"))}
	if err := s.startSampling(env); err != nil {
		return err
	}
	shim.Go(s.run)
	return nil
}

// Stop ends the recording, and returns when its file is written.
func (s *Session) Stop() {
	s.stopping.Store(true)
	capture.Wake()
	<-s.done
}

// run reads samples rarely, since waking costs more than they do. It comes back sooner after finding
// a new thread, or a sample whose code had been freed.
func (s *Session) run() {
	const soon, rarely = 8 * time.Millisecond, 256 * time.Millisecond
	for sleep := 4 * soon; !s.stopping.Load() && !shim.Dead(); sleep = min(sleep+sleep/2, rarely) {
		if left := s.config.Duration - time.Since(s.started); s.config.Duration > 0 {
			if sleep = min(sleep, left); left <= 0 {
				break
			}
		}
		capture.Sleep(sleep)
		if stale, _ := s.drain(); stale {
			sleep = soon
		}
		if s.census.take() {
			sleep = min(sleep, 4*soon)
		}
		s.engine.Tend()
	}
	s.finish()
	close(s.done)
}

func (s *Session) drain() (stale, whole bool) {
	stale = s.recording.Read(func() { whole = capture.Drain(Intercept(s.recording)) })
	s.recording.Lost(capture.TakeLost())
	return stale, whole
}

func (s *Session) finish() {
	s.census.scan()
	s.drain()
	s.census.close()
	s.engine.Stop()
	// A thread may have been taken off its core in the middle of a record.
	for range 100 {
		if _, whole := s.drain(); whole {
			break
		}
		time.Sleep(time.Millisecond)
	}
	p := s.profile()
	if err := s.file.Write(func(w io.Writer) error { return export.Write(w, p) }); err != nil {
		shim.Say("%v", err)
	}
}

func (s *Session) profile() *profile.Profile {
	elapsed := time.Since(s.started)
	p := s.recording.Profile()
	p.TimeNanos, p.DurationNanos, p.Period = s.started.UnixNano(), int64(elapsed), int64(s.config.Interval)
	cost := s.census.cost()
	p.Comments = slices.Concat(s.comments, s.engine.Comments(), p.Comments, []string{
		fmt.Sprintf("cost: %v of CPU on the agent's threads, %.2f%% of a core", cost.Round(10*time.Microsecond), 100*cost.Seconds()/elapsed.Seconds()),
	})
	return p
}
