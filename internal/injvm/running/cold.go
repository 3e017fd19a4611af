package running

import "time"

// A hot thread is examined at every tick. Cold ones are swept at a fixed rate, so a tick's work does
// not grow with their number.
const (
	stateSweep, clockSweep = 2 * time.Microsecond, 250 * time.Microsecond // for each thread
	// A thread cools when it has used no CPU for this long, or sooner if more are hot than a tick has time for.
	coolsAfter = time.Second
	hotSweep   = 100 * time.Microsecond
)

// sweeper finds the cold threads that have woken.
type sweeper struct {
	timeout              time.Duration // after which an idle thread cools
	nextState, nextClock int
}

// perTick is how many threads a sweep has time for.
func (p *Picker) perTick(each time.Duration, least int) int { return max(least, int(p.interval/each)) }

func (p *Picker) heat(slot int) {
	if t := p.thread(slot); !t.hot {
		t.hot, p.hot = true, append(p.hot, slot)
	}
}

func (p *Picker) sweep(found func(slot int)) {
	if len(p.hot) > p.perTick(hotSweep, 64) {
		p.timeout -= p.timeout / 8
	} else {
		p.timeout = min(p.timeout+p.timeout/8+p.interval, coolsAfter)
	}
	slots := p.table.Slots()
	for left := min(slots, p.perTick(stateSweep, 32)); left > 0; {
		from := p.nextState % slots
		end := min(from+left, slots)
		slot := p.table.NextExecuting(from, end)
		if slot < end && !p.thread(slot).hot {
			found(slot)
		}
		p.nextState = min(slot+1, end)
		left -= p.nextState - from
	}
	for range min(slots, p.perTick(clockSweep, 2)) {
		p.nextClock = (p.nextClock + 1) % slots
		if t := p.thread(p.nextClock); !t.hot {
			if serial, _ := p.table.Look(p.nextClock); serial != 0 && (serial != t.serial || p.table.CPU(p.nextClock) > t.cpu) {
				found(p.nextClock)
			}
		}
	}
}
