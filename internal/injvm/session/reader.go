package session

import (
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
)

// The reader sleeps as long as it can, since waking costs more than a sample does.
const (
	whileStale   = 2 * time.Millisecond // the VM is freeing code that samples refer to
	firstSleep   = 32 * time.Millisecond
	longestSleep = 500 * time.Millisecond
	// In an idle process the first sample wakes it. It also looks now and then, for work that falls between all ticks.
	longestIdleSleep = 30 * time.Second
)

// cpuMark is the program's CPU time at a moment.
type cpuMark struct {
	time time.Time
	cpu  time.Duration
}

// run reads the rings until the session stops.
func (s *Session) run() {
	defer close(s.done)
	// A thread gets the timers that it needs after a reading, so a short interval wants them sooner.
	longest := min(max(200*s.config.Interval, firstSleep), longestSleep)
	for sleep, idle := firstSleep, false; !s.stopping.Load() && !shim.Dead(); {
		if idle {
			capture.SleepUntilRecord(sleep)
		} else {
			capture.Sleep(sleep)
		}
		var stale bool
		switch stale, idle = s.read(); {
		case stale:
			sleep, idle = whileStale, false
		case idle:
			sleep = min(max(2*sleep, longestSleep), longestIdleSleep)
		default:
			sleep = min(sleep+sleep/2, longest)
		}
	}
	s.finish()
}

// read reports whether the VM is freeing code, and whether the process is idle.
func (s *Session) read() (stale, idle bool) {
	// Reading a thread's clock takes about a microsecond. It is done after this much CPU time, or ten times as
	// much wall time, for each thread.
	const clockEvery = 2 * time.Millisecond
	const idleShare = 200 // an idle JVM's own threads use about a thousandth of a core
	s.reading.Lock()
	defer s.reading.Unlock()
	s.threads.poll()
	now, every := s.programCPU(), clockEvery*time.Duration(capture.Slots())
	span := now.time.Sub(s.adapted.time)
	adapts := span >= firstSleep && (now.cpu-s.adapted.cpu >= every || span >= 10*every)
	if adapts {
		s.reportClocks()
	}
	stale, active, _ := s.drain()
	if adapts {
		s.engine.Adapt(s.recording.TakeUsage(), span)
		s.adapted = now
	}
	s.engine.Poll()
	if load := s.recording.KernelSymbols(); load != nil {
		s.loading.Do(func() { shim.Go(load) })
	}
	// Wall time grows without any sample.
	idle = !active && now.cpu-s.lastRead.cpu < max(now.time.Sub(s.lastRead.time), longestSleep)/idleShare && !s.config.Has(options.Wall)
	s.lastRead = now
	if !idle {
		s.announceChange()
	}
	return stale, idle
}

// programCPU leaves out the agent's own threads.
func (s *Session) programCPU() cpuMark {
	process := capture.ProcessCPU()
	return cpuMark{time.Now(), process - s.cpuBefore - s.threads.cost()}
}

// reportClocks has every thread's account brought up to date by the next drain.
func (s *Session) reportClocks() {
	if s.config.Has(options.CPU) {
		s.recording.ProgramCPU(s.programCPU().cpu) // first, so that the accounts are never behind it
		capture.ReportClocks()
	}
}

func (s *Session) drain() (stale, active, whole bool) {
	stale, active = s.recording.Read(func() { whole = capture.Drain(Intercept(s.earlier.count(s.recording))) })
	s.recording.Lost(capture.TakeLost())
	if active {
		s.announceChange()
	}
	return stale, active, whole
}

func (s *Session) announceChange() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Session) finish() {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.threads.scan()
	s.reportClocks()
	s.drain()
	capture.Close()
	s.engine.Stop()
	s.threads.cost()
	s.ended = time.Now()
	// A thread may have been taken off its core in the middle of a record.
	for range 100 {
		if _, _, whole := s.drain(); whole {
			break
		}
		time.Sleep(time.Millisecond)
	}
	capture.Release()
}
