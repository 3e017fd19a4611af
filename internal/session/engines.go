package session

import (
	"time"

	"jprof/internal/options"
	"jprof/internal/recording"
	"jprof/internal/shim"
	"jprof/internal/signals"
	"jprof/jvmti"
	"jprof/safepoint"
)

// engine decides which thread to sample, and when.
type engine interface {
	// Tend is called after each reading of samples.
	Tend()
	Stop()
	Comments() []string
}

// startSampling makes the recording, starts the engine, and gives it the threads that exist.
func (s *Session) startSampling(env jvmti.Env) (err error) {
	source := s.vm.source()
	source.NativeName = s.census.nativeName
	s.recording = recording.New(source, s.config.Memory)
	if s.vm.unknown != nil {
		s.config.Engine = options.Safepoint
	}
	if s.config.Engine == options.Safepoint {
		s.engine, err = safepoint.Start(s.config, s.recording, s.vm.unknown)
	} else {
		s.engine, err = signals.Start(s.config)
	}
	if err != nil {
		return err
	}
	s.started = time.Now()
	if err := s.vm.addThreads(env, s.config.Engine == options.Safepoint); err != nil {
		shim.Say("threads that are already running will not be sampled: %v", err)
	}
	s.census.start()
	s.engine.Tend()
	return nil
}
