package calibrate

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/perfevent"
)

// kernel is a small loop whose counts are known.
type kernel struct {
	name, description string
	length            int               // iterations of its shortest run
	counts            map[Class]float64 // in an iteration; a class that is left out has none
	unknown           []Class           // depend on the compiler or the operating system
	prepare           func() (loop, error)
}

// inUserMode is false for a kernel that enters the operating system.
func (k kernel) inUserMode() bool { return !slices.Contains(k.unknown, Loads) }

// loop is a kernel that is ready to run. Only run is counted, and the others may be nil.
type loop struct {
	reset func() error // before each run
	run   func(iterations int)
	free  func()
}

// rate is what an event counts in a kernel.
type rate struct{ perIteration, perNanosecond float64 }

type point struct{ iterations, count, nanoseconds float64 }

// measure runs a kernel for each batch of events, and gives the time of an iteration.
func measure(k kernel, cpu int, subjects []*subject) (nanoseconds float64, err error) {
	if err := pin(cpu); err != nil {
		return 0, err
	}
	l, err := k.prepare()
	if err != nil {
		return 0, err
	}
	if l.free != nil {
		defer l.free()
	}
	for _, group := range batches(k, subjects) {
		points, err := l.series(k.length, group)
		if err != nil {
			return 0, err
		}
		for i, s := range group {
			// Time that a hypervisor takes is on some clocks and not on the thread's, so the low ratios are the accurate ones.
			s.rates[k.name] = rate{slope(points[i]), quantile(0.25, points[i], func(p point) float64 { return p.count / p.nanoseconds })}
		}
		nanoseconds = quantile(0.5, points[0], func(p point) float64 { return p.nanoseconds / p.iterations })
	}
	return nanoseconds, nil
}

// batches puts all events that need no hardware counter in one batch. Hardware events are left out of a
// kernel that enters the operating system, where their counts are unknown.
func batches(k kernel, subjects []*subject) (groups [][]*subject) {
	var free, scarce []*subject
	for _, s := range subjects {
		if !s.event.Multiplexed() {
			free = append(free, s)
		} else if k.inUserMode() {
			scarce = append(scarce, s)
		}
	}
	groups = slices.Collect(slices.Chunk(scarce, batch))
	if len(free) > 0 {
		groups = append(groups, free)
	}
	return groups
}

func (l loop) series(length int, group []*subject) (points [][]point, err error) {
	for _, s := range group {
		s.err = cmp.Or(s.err, s.counter.Enable(true))
		defer func() { _ = s.counter.Enable(false) }()
	}
	points = make([][]point, len(group))
	before, after := make([]perfevent.Value, len(group)), make([]perfevent.Value, len(group))
	readAll := func(into []perfevent.Value) {
		for i, s := range group {
			var err error
			into[i], err = s.counter.Read()
			s.err = cmp.Or(s.err, err)
		}
	}
	for i := range sizes * repeats {
		iterations := (1 + i%sizes) * length
		if l.reset != nil {
			if err := l.reset(); err != nil {
				return nil, err
			}
		}
		start := threadTime()
		readAll(before)
		start += threadTime()
		l.run(iterations)
		end := threadTime()
		readAll(after)
		elapsed := max((end+threadTime()-start)/2, 1) // each event sees the run, and one round of reads
		for i, s := range group {
			running := after[i].Running - before[i].Running
			if running == 0 {
				s.err = cmp.Or(s.err, errors.New("not counted: another program has the processor's counters, or this core lacks the event"))
				running = 1
			}
			count := float64(after[i].Count-before[i].Count) * float64(after[i].Enabled-before[i].Enabled) / float64(running)
			points[i] = append(points[i], point{float64(iterations), count, elapsed})
		}
	}
	return points, nil
}

// slope is the median of the slopes between all pairs of points (Theil and Sen). It leaves out the
// cost of reading, and runs that were disturbed.
func slope(points []point) float64 {
	var slopes []float64
	for _, a := range points {
		for _, b := range points {
			if a.iterations < b.iterations {
				slopes = append(slopes, (b.count-a.count)/(b.iterations-a.iterations))
			}
		}
	}
	return median(slopes)
}

func median(values []float64) float64 {
	return quantile(0.5, values, func(v float64) float64 { return v })
}

func quantile[T any](q float64, items []T, value func(T) float64) float64 {
	sorted := slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[int(q*float64(len(items)))])
}

func threadTime() float64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // every thread has this clock
	return float64(t.Nano())
}

func pin(cpu int) error {
	var set unix.CPUSet
	set.Set(cpu)
	return unix.SchedSetaffinity(0, &set)
}

func allowedCPUs() (cpus []int, err error) {
	var set unix.CPUSet
	err = unix.SchedGetaffinity(0, &set)
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, err
}
