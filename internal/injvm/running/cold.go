package running

import "time"

// A hot thread is examined at every tick. Cold ones are swept at a fixed rate, so a tick's work does
// not grow with their number.
const (
	stateSweep, clockSweep = 2 * time.Microsecond, 250 * time.Microsecond // for each thread
	// A thread cools when it has used no CPU for this long, or sooner if more are hot than a tick has time for.
	coolsAfter = time.Second
	hotSweep   = 100 * time.Microsecond
	// The samples of cold threads stay this close to their clocks. Past it, their time is given up as missed.
	mostUnseen = 250 * time.Millisecond
	// A sample that stood for more of others' time would say little of where that went.
	mostClaimed = 100 * time.Millisecond
)

// sweeper finds the cold threads that have woken, and accounts for the bursts that fall between its visits.
type sweeper struct {
	patience             time.Duration // after which an idle thread cools
	nextState, nextClock int
	unseen               time.Duration // CPU time that no sample stands for yet
	lastSeen             int           // the slot that last added to it
}

// perTick is how many threads a sweep has time for.
func (p *Picker) perTick(each time.Duration, least int) int { return max(least, int(p.interval/each)) }

func (p *Picker) states() int { return p.perTick(stateSweep, 32) }
func (p *Picker) clocks() int { return p.perTick(clockSweep, 2) }

func (p *Picker) heat(slot int) {
	if t := p.thread(slot); !t.hot {
		t.hot, p.hot = true, append(p.hot, slot)
	}
}

// isUnwatched reports whether the time since the thread was examined had less than a tick for each
// interval, and no later sample of its own can be counted on to make up for that.
func (t *thread) isUnwatched(late bool) bool { return !t.hot || late && t.catches <= settled }

func (p *Picker) changed(slot int, ended, span time.Duration) {
	t := p.thread(slot)
	if ended == 0 {
		p.heat(slot)
	} else if serial, _ := p.table.Look(slot); serial == t.serial && t.isUnwatched(span > p.interval) && ended > t.cpu {
		p.addUnseen(slot, ended-t.cpu)
		t.cpu = ended
	}
}

func (p *Picker) addUnseen(slot int, ran time.Duration) {
	p.threads[slot].charged += ran
	p.unseen, p.lastSeen = p.unseen+ran, slot
}

func (p *Picker) sweep(found func(slot int)) {
	if len(p.hot) > p.perTick(hotSweep, 64) {
		p.patience -= p.patience / 8
	} else {
		p.patience = min(p.patience+p.patience/8+p.interval, coolsAfter)
	}
	slots := p.table.Slots()
	for left := min(slots, p.states()); left > 0; {
		from := p.nextState % slots
		end := min(from+left, slots)
		slot := p.table.NextExecuting(from, end)
		if slot < end && !p.thread(slot).hot {
			found(slot)
		}
		p.nextState = min(slot+1, end)
		left -= p.nextState - from
	}
	for range min(slots, p.clocks()) {
		p.nextClock = (p.nextClock + 1) % slots
		if t := p.thread(p.nextClock); !t.hot {
			if serial, _ := p.table.Look(p.nextClock); serial != 0 && (serial != t.serial || p.table.CPU(p.nextClock) > t.cpu) {
				found(p.nextClock)
			}
		}
	}
}

// woken moves what an unwatched thread has run to the unseen time. It returns how much of that a sample of
// the thread may claim: a short burst is met by one sweep in many, and stands for all of them. The
// longer it has lasted, the surer it was to be met, and the ticks that follow cover the rest of it.
func (p *Picker) woken(slot int, state State, ran, span time.Duration) (claim time.Duration) {
	p.addUnseen(slot, ran)
	visits := p.clocks()
	if p.threads[slot].hot {
		visits = p.table.Slots()
	} else if state == Executing {
		visits = p.states()
	}
	round := max(span, span*time.Duration(p.table.Slots())/time.Duration(visits))
	return max(ran, min(round, mostClaimed)-ran)
}

// claim takes a sample's weight from the unseen time, and not from its own thread's. Sweeps meet less
// than they should of a burst's start and end, so the clocks steer the weight, by up to a half.
func (p *Picker) claim(slot int, estimate time.Duration) time.Duration {
	steering := max(-0.5, min(float64(p.unseen-estimate)/float64(mostClaimed), 0.5))
	weight := min(time.Duration(float64(estimate)*(1+steering)), p.unseen+mostUnseen)
	p.unseen -= weight
	p.threads[slot].charged -= weight
	return weight
}

func (p *Picker) giveUpUnseen() {
	if missed := p.unseen - mostUnseen; missed >= p.interval {
		p.table.Missed(p.lastSeen, missed)
		p.unseen -= missed
	}
}
