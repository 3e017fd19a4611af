package session

import (
	"os"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/shim"
	"jprof/internal/injvm/tasks"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/hotspot"
)

// census keeps the table of threads true to the kernel. JVMTI announces only the threads of the
// application: the compilers', the collectors' and those of native libraries have to be found.
type census struct {
	launcher string                // the name that a thread has until it takes its own
	own      map[int]time.Duration // the agent's threads, and their CPU time as last read
	spent    time.Duration         // by the agent during the recording, up to those readings
	late     bool
	scanned  time.Time
	pause    time.Duration // the least time between two scans
}

func (c *census) start() {
	c.launcher, c.own = tasks.Name(os.Getpid()), map[int]time.Duration{}
	c.scan()
	c.late, c.spent = true, 0
}

// take frees the slots of threads that are gone, and reports whether it found new ones.
func (c *census) take() bool {
	const atLeastEvery = 10 * time.Second // a birth and a death leave the count as it was
	known := len(c.own)
	for slot := range capture.Thread(capture.Slots()) {
		if serial := slot.Serial(); serial != 0 && slot.Ended() && slot.CPU() < 0 {
			slot.Free(serial)
		} else if serial != 0 {
			known++
		}
	}
	since := time.Since(c.scanned)
	return since > c.pause && (known != tasks.Count() || since > atLeastEvery) && c.scan()
}

func (c *census) scan() (found bool) {
	const share = 500 // scans take a 500th of the time, at most; one that was interrupted seems to take longer
	c.scanned = time.Now()
	ids, err := tasks.List()
	if err != nil {
		return false
	}
	unknown := make(map[int]bool, len(ids))
	for _, id := range ids {
		unknown[id] = true
	}
	for slot := range capture.Thread(capture.Slots()) {
		if serial, id := slot.Serial(), slot.ID(); unknown[id] {
			delete(unknown, id)
		} else if serial != 0 && slot.CPU() < 0 {
			slot.Free(serial)
		}
	}
	for id := range unknown {
		if _, own := c.own[id]; own {
			continue
		}
		switch name := tasks.Name(id); name {
		case "":
		case shim.ThreadName:
			c.own[id] = 0
		default:
			capture.Add(capture.NewThread{ID: id, Kind: hotspot.ThreadKind(name), Name: c.ownName(name), Late: c.late})
			found = true
		}
	}
	c.cost()
	c.pause = min(share*time.Since(c.scanned), time.Duration(len(ids))*time.Millisecond)
	return found
}

func (c *census) ownName(name string) string {
	if name == c.launcher {
		return ""
	}
	return name
}

// nativeName implements recording.Source.
func (c *census) nativeName(slot int) string {
	t := capture.Thread(slot)
	name := c.ownName(tasks.Name(t.ID()))
	if name != "" && t.Kind() != schema.JavaThread {
		t.SetKind(hotspot.ThreadKind(name))
	}
	return name
}

// cost is the CPU time of the agent's own threads since the start.
func (c *census) cost() time.Duration {
	for id, last := range c.own {
		if cpu := capture.CPU(id); cpu >= last {
			c.own[id], c.spent = cpu, c.spent+cpu-last
		} else {
			delete(c.own, id)
		}
	}
	return c.spent
}

// close ends the sampling of every thread, and empties the table.
func (c *census) close() {
	c.cost()
	capture.Close()
}
