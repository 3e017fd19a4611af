package perf

import (
	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
)

// watch opens events on each thread that is added to it. An inherited event cannot be read by thread
// while the thread lives. What a thread does before it is found is only in the total.
type watch struct {
	tallies []*tally
	threads map[int][]threadCounter
	ended   []counters.Reading // since the last read
}

// threadCounter is an event that counts one thread alone.
type threadCounter struct {
	tally   *tally
	counter perfevent.Counter
	last    *perfevent.Value // nil before the first read
}

func newWatch(tallies []*tally) watch {
	return watch{tallies: tallies, threads: map[int][]threadCounter{}}
}

func (w *watch) add(thread int) {
	if _, known := w.threads[thread]; known {
		return
	}
	w.threads[thread] = nil
	for _, t := range w.tallies {
		// If the thread has ended, or descriptors have run out, its share stays with the total.
		if counter, err := t.kernel.Open(thread, -1, 0); err == nil {
			w.threads[thread] = append(w.threads[thread], threadCounter{tally: t, counter: counter})
		}
	}
}

func (w *watch) remove(thread int) {
	w.ended = append(w.ended, w.changes(thread)...)
	for _, o := range w.threads[thread] {
		o.counter.Close()
	}
	delete(w.threads, thread)
}

// readings gives the counts that have changed since the last call.
func (w *watch) readings(name func(thread int) string) []counters.Reading {
	all := w.ended
	w.ended = nil
	for thread := range w.threads {
		all = append(all, w.changes(thread)...)
	}
	var last counters.Thread
	for i := range all {
		if id := all[i].Thread.ID; id != last.ID {
			last = counters.Thread{ID: id, Name: name(id)}
		}
		all[i].Thread = last
	}
	return all
}

// changes has nothing for a thread that has not run, as most of a large pool's have not.
func (w *watch) changes(thread int) (readings []counters.Reading) {
	for i := range w.threads[thread] {
		o := &w.threads[thread][i]
		v, err := o.counter.Read()
		if err != nil {
			continue
		}
		if o.last != nil && *o.last == v { // the thread has not run, or its time enabled would have grown
			break
		}
		o.last, readings = &v, append(readings, o.tally.reading(counters.Thread{ID: thread}, v))
	}
	return readings
}

func (w *watch) close() {
	for thread := range w.threads {
		w.remove(thread)
	}
}
