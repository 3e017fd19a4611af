package session

import (
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/shim"
	"jprof/internal/injvm/tasks"
	"jprof/internal/unwind/hotspot"
)

// threadScanner keeps the table of threads true to the kernel. It finds the threads that are older than the recording,
// those that were started in some way that did not announce them, and the agent's own.
type threadScanner struct {
	own     map[int]time.Duration // the agent's threads, and their CPU time as last read
	spent   time.Duration         // by the agent during the recording, up to those readings
	scanned time.Time
	pause   time.Duration // the least time between two scans
}

func (c *threadScanner) start() {
	c.own = map[int]time.Duration{}
	c.scan()
	c.spent = 0
}

// poll frees the slots of threads that are gone, and scans if the kernel has another number of threads.
func (c *threadScanner) poll() {
	const atLeastEvery = time.Minute // a birth and a death leave the count as it was
	capture.FollowNewThreads()
	known := len(c.own)
	for slot := range capture.Thread(capture.Slots()) {
		if serial := slot.Serial(); serial != 0 && slot.Ended() && slot.CPU() < 0 {
			slot.Free(serial)
		} else if serial != 0 {
			known++
		}
	}
	if since := time.Since(c.scanned); since > c.pause && (known != tasks.Count() || since > atLeastEvery) {
		c.scan()
	}
}

func (c *threadScanner) scan() {
	const share = 500 // scans take a 500th of the time, at most; one that was interrupted seems to take longer
	c.scanned = time.Now()
	ids, err := tasks.List()
	if err != nil {
		return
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
			capture.Add(capture.NewThread{ID: id, Kind: hotspot.ThreadKind(name), Name: name})
		}
	}
	c.cost()
	c.pause = min(share*time.Since(c.scanned), time.Duration(len(ids))*time.Millisecond)
}

// cost is the CPU time of the agent's own threads since the start.
func (c *threadScanner) cost() time.Duration {
	for id, last := range c.own {
		if cpu := capture.CPU(id); cpu >= last {
			c.own[id], c.spent = cpu, c.spent+cpu-last
		} else {
			delete(c.own, id)
		}
	}
	return c.spent
}
