// Package session is one recording from its start to its profile: it wires the JVM, an engine and the
// recording together, and runs the goroutine that reads samples.
package session

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/export"
	"jprof/internal/injvm/instrument/jvm"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
	"jprof/jvmti"
)

// Intercept stands between the rings and the recording. Tests replace it to check each sample.
var Intercept = func(r capture.Reader) capture.Reader { return r }

// Session is a recording that is about to start, is running, or has ended.
type Session struct {
	config     options.Config
	vm         *vm
	engine     engine
	tracing    tracing
	comments   []string
	fromLaunch bool // it was prepared before the VM started
	started    time.Time
	ended      time.Time

	// reading is held by the one goroutine that drains the rings or uses the scanner.
	reading           sync.Mutex
	recording         *recording.Recording
	threads           threadScanner
	cpuBefore         time.Duration // of the process, at the start
	surveyed, adapted cpuMark
	active            bool // a thread has been sampled since the last survey
	earlier           *earlierCode
	checkpoints       [2]checkpoints // by extent
	begins            [2]moment      // of each extent

	loading  sync.Once
	stopping atomic.Bool
	done     chan struct{}
	changed  chan struct{}
}

// Prepare does all that can be done before the VM has started.
func Prepare(c options.Config) (*Session, error) {
	if err := checkTracing(c); err != nil {
		return nil, err
	}
	return &Session{config: c, fromLaunch: jvm.AtLaunch(), vm: openVM(), done: make(chan struct{}), changed: make(chan struct{}, 1)}, capture.Open()
}

// Start begins to sample a live VM. Late says that it ran for a while before the agent was loaded.
func (s *Session) Start(late bool) error {
	started := make(chan error)
	shim.Go(func() {
		err := errors.New("the profiler has failed")
		defer func() { started <- err }()
		runtime.LockOSThread() // for good: a thread that has been the JVM's runs no other goroutine
		err = s.start(late)
	})
	return <-started
}

func (s *Session) start(late bool) error {
	env, err := jvmti.Attach()
	if err != nil {
		return err
	}
	defer env.Detach()
	if err := s.vm.start(env); err != nil {
		return err
	}
	s.comments = []string{fmt.Sprintf("jvm: %s %s", env.Property("java.vm.name"), env.Property("java.vm.version"))}
	s.comments = append(s.comments, identify(env)...)
	s.earlier = findEarlierCode(s.vm.hotspot, late, s.config.Recompile)
	s.tracing.start(env, s.vm, s.config)
	if err := s.startSampling(env); err != nil {
		return err
	}
	s.cpuBefore, s.surveyed.time, s.adapted.time = capture.ProcessCPU(), s.started, s.started
	s.announceChange()
	s.begins = [2]moment{{time: s.started}, {time: s.started}}
	s.earlier.start()
	shim.Go(s.run)
	return nil
}

// Changed receives a value when the profile may have gained something since the last one was received.
func (s *Session) Changed() <-chan struct{} { return s.changed }

// Elapsed is the time since sampling began.
func (s *Session) Elapsed() time.Duration { return time.Since(s.started) }

// Cost is the CPU time that the agent's threads have used since then.
func (s *Session) Cost() time.Duration {
	s.reading.Lock()
	defer s.reading.Unlock()
	return s.threads.cost()
}

// Snapshot returns a file with the profile so far.
func (s *Session) Snapshot(extent recording.Extent) []byte {
	return s.checkpoints[extent].file.Rewrite(s.since(nil, extent))
}

func (s *Session) since(c *recording.Cursor, extent recording.Extent) export.Update {
	s.catchUp()
	u := s.recording.Since(c, extent)
	s.describe(u.Header, s.begins[extent], s.now())
	s.tracing.note(u.Header, c != nil)
	return u
}

// catchUp prepares for a profile. The profile is then made without the lock, so reading goes on.
func (s *Session) catchUp() {
	s.reading.Lock()
	if s.ended.IsZero() {
		s.reportClocks(s.programCPU())
		s.drain()
	}
	s.reading.Unlock()
	if load := s.recording.KernelSymbols(); load != nil {
		load()
	}
}

// Stop ends the sampling. Snapshot then gives the whole profile.
func (s *Session) Stop() {
	s.earlier.stop()
	s.tracing.stop()
	s.stopping.Store(true)
	capture.Wake()
	<-s.done
}
