package session

import (
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
)

// The reader sleeps as long as it can, since waking costs more than a sample does.
const (
	whileStale = 2 * time.Millisecond // the VM is freeing code that samples refer to
	// The time between two surveys grows from the first of these to the second.
	firstPeriod, longestPeriod = 32 * time.Millisecond, 700 * time.Millisecond
	// In an idle process the first sample wakes the reader. It also looks now and then, for work that falls between all ticks.
	longestIdlePeriod = 30 * time.Second
)

// cpuMark is the program's CPU time at a moment.
type cpuMark struct {
	time time.Time
	cpu  time.Duration
}

// run reads the rings until the session stops: at each survey, when a ring fills, and when a collection starts.
func (s *Session) run() {
	defer close(s.done)
	// A thread gets the timers that it needs at a survey, so a short interval wants them sooner.
	longest := min(max(200*s.config.Interval, firstPeriod), longestPeriod)
	period, sleep, idle := firstPeriod, firstPeriod, false
	sinceStale := longestIdlePeriod // caps the sleep, and grows again after each reading that found nothing freed
	for !s.stopping.Load() && !shim.Dead() {
		if idle {
			capture.SleepUntilRecord(sleep)
		} else {
			capture.Sleep(sleep)
		}
		s.reading.Lock()
		stale, _ := s.drain()
		if idle || time.Since(s.surveyed.time) >= period {
			if idle = s.survey(); idle {
				period = min(max(2*period, longestPeriod), longestIdlePeriod)
			} else {
				period = min(period+period/2, longest)
			}
		}
		s.reading.Unlock()
		sinceStale = min(sinceStale+sinceStale/2, longestIdlePeriod)
		if stale {
			sinceStale = whileStale
		}
		sleep = min(max(period-time.Since(s.surveyed.time), 0), sinceStale)
	}
	s.finish()
}

// survey keeps the table of threads, their accounts and their timers up to date. It reports whether the process is idle.
func (s *Session) survey() (idle bool) {
	// Reading a thread's clock takes about a microsecond. It is done after this much CPU time, or ten times as
	// much wall time, for each thread.
	const clockEvery = 2 * time.Millisecond
	const idleShare = 200 // an idle JVM's own threads use about a thousandth of a core
	s.threads.poll()
	s.engine.Poll()
	now, every := s.programCPU(), clockEvery*time.Duration(capture.Slots())
	if span := now.time.Sub(s.adapted.time); now.cpu-s.adapted.cpu >= every || span >= 10*every {
		s.reportClocks(now)
		s.drain()
		s.engine.Adapt(s.recording.TakeUsage(), span)
		s.adapted = now
	}
	if load := s.recording.KernelSymbols(); load != nil {
		s.loading.Do(func() { shim.Go(load) })
	}
	busy := now.cpu-s.surveyed.cpu >= max(now.time.Sub(s.surveyed.time), longestPeriod)/idleShare
	idle = !busy && !s.active && !s.config.Has(options.Wall) // wall time grows without any sample
	s.surveyed, s.active = now, false
	if !idle {
		s.announceChange()
	}
	return idle
}

// programCPU leaves out the agent's own threads.
func (s *Session) programCPU() cpuMark {
	process := capture.ProcessCPU()
	return cpuMark{time.Now(), process - s.cpuBefore - s.threads.cost()}
}

// reportClocks has every thread's account brought up to date by the next drain.
func (s *Session) reportClocks(now cpuMark) {
	if s.config.Has(options.CPU) {
		s.recording.ProgramCPU(now.cpu) // read before them, so that the accounts are never behind it
		capture.ReportClocks()
	}
}

func (s *Session) drain() (stale, whole bool) {
	stale, active := s.recording.Read(func() { whole = capture.Drain(Intercept(s.earlier.count(s.recording))) })
	s.recording.Lost(capture.TakeLost())
	if active {
		s.active = true
		s.announceChange()
	}
	return stale, whole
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
	s.reportClocks(s.programCPU())
	s.drain()
	capture.Close()
	s.engine.Stop()
	s.threads.cost()
	s.ended = time.Now()
	// A thread may have been taken off its core in the middle of a record.
	for range 100 {
		if _, whole := s.drain(); whole {
			break
		}
		time.Sleep(time.Millisecond)
	}
	capture.Release()
}
