package session

import (
	"fmt"
	"os"
	"slices"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/events"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/injvm/signals"
	"jprof/internal/injvm/tasks"
	"jprof/internal/shared/options"
	"jprof/jvmti"
	"jprof/safepoint"
)

// engine decides which thread to sample, and when.
type engine interface {
	// Poll is called about once a second while the process is busy.
	Poll()
	// Adapt is told now and then how threads have used the CPU in the last span.
	Adapt(threads []recording.Usage, span time.Duration)
	Stop()
	Comments() []string
}

// sampling is the engine with the events that the JVM reports itself.
type sampling struct {
	engine
	events    *events.Events // nil for cpu alone
	recording *recording.Recording
	missing   []string
}

func (s *sampling) Stop() {
	s.engine.Stop()
	s.recording.EndWall()
	if s.events != nil {
		s.events.Stop()
	}
}

func (s *sampling) Comments() []string {
	comments := s.engine.Comments()
	for _, text := range s.missing {
		comments = append(comments, "note: "+text)
	}
	return comments
}

// Missing says why each event that cannot be sampled cannot.
func (s *Session) Missing() []string { return s.engine.(*sampling).missing }

// miss tells the user of an event that cannot be had, at once and in the profile.
func (s *sampling) miss(event string, why error) {
	text := fmt.Sprintf("cannot sample %s: %v", event, why)
	shim.Say("%s", text)
	s.missing = append(s.missing, text)
}

// startSampling makes the recording, starts the engine, and gives it the threads that exist.
func (s *Session) startSampling(env jvmti.Env) (err error) {
	all := &sampling{}
	if s.config.Timer == options.PerfTimer {
		if err := signals.CheckPerf(); err != nil {
			return fmt.Errorf("timer=perf cannot work here: %w; leave the option out", err)
		}
	}
	counters, err := s.openCounters(all)
	if err != nil {
		return err
	}
	source := s.vm.source()
	source.NativeName = func(slot int) string { return tasks.Name(capture.Thread(slot).ID()) }
	source.FromLaunch = s.fromLaunch
	source.Launcher = tasks.Name(os.Getpid())
	if s.config.Engine == options.Safepoint && s.config.Has(options.CPU) || s.vm.unknown != nil {
		s.config.Engine = options.Safepoint
		s.recording = recording.New(source, s.config)
		all.engine, err = safepoint.Start(s.config, s.recording, s.vm.unknown)
	} else {
		var engine *signals.Engine
		s.config.Engine = options.Signal
		engine, err = signals.Start(s.config, counters)
		source.Tick, source.KernelChain = signals.Tick(), engine.KernelChain
		all.engine, s.recording = engine, recording.New(source, s.config)
	}
	if err != nil {
		return err
	}
	s.engine, all.recording = all, s.recording
	s.started = time.Now()
	if err := s.vm.addThreads(env, s.config.Engine == options.Safepoint); err != nil {
		shim.Say("threads that are already running will not be sampled: %v", err)
	}
	s.threads.start()
	s.startEvents(all)
	return nil
}

func (s *Session) startEvents(all *sampling) {
	others := slices.DeleteFunc(slices.Clone(s.config.Events), func(event string) bool { return event == options.CPU || options.IsCounter(event) })
	failure := s.vm.unknown
	if len(others) > 0 && failure == nil {
		all.events, failure = events.Start(s.config, s.vm.hotspot, s.recording)
	}
	for _, event := range others {
		if failure != nil {
			all.miss(event, failure)
		} else if why := all.events.Missing[event]; why != nil {
			all.miss(event, why)
		}
	}
}
