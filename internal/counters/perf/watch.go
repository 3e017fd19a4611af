package perf

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/counters"
	"jprof/internal/counters/proc"
	"jprof/internal/perfevent"
)

// watch opens events on each thread that it finds. An inherited event cannot be read by thread while
// the thread lives. What a thread does before it is found is only in the total.
type watch struct {
	tallies []*tally
	tree    bool // the process's descendants too
	threads map[int]*watched
	ended   []counters.Reading // since the last read
	scans   int
}

type watched struct {
	counters.Thread
	pid         int
	opened      []own
	found, seen int // the first and the latest scan that had it
}

// own is an event that counts one thread alone.
type own struct {
	tally   *tally
	counter perfevent.Counter
	last    *perfevent.Value // nil before the first read
}

func (w *watch) follow(root int) time.Duration {
	// A thread starts with its creator's name, and takes its own a moment later.
	const renaming = 8
	start := time.Now()
	w.scans++
	pids := []int{root}
	if w.tree {
		pids = proc.Tree(root)
	}
	for _, pid := range pids {
		for _, id := range proc.Threads(pid) {
			t := w.threads[id]
			if t == nil {
				t = w.open(pid, id)
				w.threads[id] = t
			}
			if t.seen = w.scans; w.scans-t.found < renaming {
				t.rename()
			}
		}
	}
	for id, t := range w.threads {
		// A listing may skip a thread while others end.
		if t.seen != w.scans && errors.Is(unix.Tgkill(t.pid, id, 0), unix.ESRCH) {
			w.ended = append(w.ended, t.read()...)
			t.close()
			delete(w.threads, id)
		}
	}
	// Scans take a fiftieth of the time, or less.
	const least, most, share = 10 * time.Millisecond, time.Second, 50
	return min(max(least, share*time.Since(start)), most)
}

func (w *watch) open(pid, id int) *watched {
	t := &watched{Thread: counters.Thread{ID: id}, pid: pid, found: w.scans}
	for _, tally := range w.tallies {
		// If the thread has ended, or descriptors have run out, its share stays with the total.
		if counter, err := tally.kernel.Open(id, -1, 0); err == nil {
			t.opened = append(t.opened, own{tally: tally, counter: counter})
		}
	}
	return t
}

func (w *watch) read() []counters.Reading {
	readings := w.ended
	w.ended = nil
	for _, t := range w.threads {
		readings = append(readings, t.read()...)
	}
	return readings
}

func (w *watch) close() {
	for _, t := range w.threads {
		t.close()
	}
}

func (t *watched) rename() {
	if name := proc.ThreadName(t.pid, t.ID); name != "" {
		t.Name = name
	}
}

// read leaves out a thread that has not run, as most of a large pool's have not.
func (t *watched) read() (readings []counters.Reading) {
	for i := range t.opened {
		o := &t.opened[i]
		v, err := o.counter.Read()
		if err != nil {
			continue
		}
		if o.last != nil && *o.last == v { // its time enabled stands still too
			break
		}
		if o.last = &v; readings == nil {
			t.rename()
		}
		readings = append(readings, o.tally.reading(t.Thread, v))
	}
	return readings
}

func (t *watched) close() {
	for _, o := range t.opened {
		o.counter.Close()
	}
}
