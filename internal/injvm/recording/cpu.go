package recording

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"jprof/cct"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

// An account settles its samples after this long, or when it holds this many.
const (
	holdFor  = 4 * time.Second
	mostHeld = 512
)

// pools has an account for the threads that ran too briefly to get a sample, by their name without its numbers.
// The few such threads that do get one stand for the others.
type pools map[cct.Labels]*account

var threadNumber = regexp.MustCompile(`\b[0-9][0-9a-f]*\b|[0-9]+$`)

func (r *Recording) addCPU(t *thread, s *sample.Record, traced stacktrace.Result, at place) {
	weight := time.Duration(s.Weight)
	r.hold(&t.account, heldSample{at, weight, s.Timer, s.Spare, 1})
	if s.Timer == sample.TickInSyscall {
		t.usage.InSyscalls += weight
		r.addKernelFrames(t.account.held, at.node, s)
	}
	// A sample that has been given no weight still shows that the timer works.
	r.checkSample(t, s, cmp.Or(weight, r.samplePeriod()), traced.Java)
}

func (r *Recording) hold(a *account, h heldSample) {
	if len(a.held) >= 2*mostHeld { // among thousands of threads, readings of the clock are rare
		a.settle(a.unsettled(), r.add)
	}
	a.hold(h, r.now)
}

// samplePeriod is the CPU time between two samples of a thread that has only its ticks.
func (r *Recording) samplePeriod() time.Duration { return max(r.config.Interval, r.source.Tick) }

// Clock implements capture.Reader.
func (r *Recording) Clock(slot int, clock time.Duration, at sample.Moment) {
	if r.columns.amount[cpu] == 0 {
		return
	}
	r.makeRoom()
	t := r.thread(slot)
	a := &t.account
	if at == sample.First {
		a.clock, a.settled = clock, clock
	}
	if clock < 0 { // the thread is gone, so its latest samples are all that is known
		clock = a.clock + a.unread
	}
	ran := max(clock-a.clock, 0)
	a.read(clock)
	r.inAccounts, t.usage.Ran = r.inAccounts+ran, t.usage.Ran+ran
	if at == sample.Last {
		r.finishAccount(slot, a, r.pools, r.add)
		t.account, t.check, t.usage = account{}, tickCheck{}, Usage{}
	} else if r.checkClock(t, ran) || len(a.held) >= mostHeld {
		r.settleIfDue(a)
	}
}

func (r *Recording) eachAccount(do func(*account)) {
	for i := range r.threads {
		do(&r.threads[i].account)
	}
	for _, pool := range r.pools {
		do(pool)
	}
}

func (r *Recording) settleIfDue(a *account) {
	if len(a.held) >= mostHeld || len(a.held) > 0 && r.now.Sub(a.heldSince) >= holdFor {
		a.settle(a.unsettled(), r.add)
	}
}

// Settle fixes the weights of all samples so far, so that a later profile differs from this one only by later samples.
func (r *Recording) Settle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settleAll()
}

// longestGap is the most time that a sample takes on from a stretch in which none came.
func (r *Recording) longestGap() time.Duration { return 8 * r.samplePeriod() }

// finishAccount gives all of a thread's time a place, as at its end.
func (r *Recording) finishAccount(slot int, a *account, to pools, add func(place, charge)) {
	rest := a.finish(r.longestGap(), add)
	represents := a.taken == 1 && a.surplus > 0 // it ran for less than its one sample stands for
	if rest == 0 && !represents {
		return
	}
	t := &r.threads[slot]
	labels := r.ownLabels(t, slot, cct.Root)
	if a.taken > 0 && !represents || rest > r.longestGap() {
		r.addUnsampled(labels, rest, add)
		return
	}
	kind, name := r.labels.threadOf(labels)
	if t.poolOf != name {
		t.poolOf, t.pool = name, threadNumber.ReplaceAllString(name, "N")
	}
	labels = r.labels.find(t.pool, kind)
	if to[labels] == nil {
		to[labels] = &account{}
	}
	pool := to[labels]
	if represents {
		if a.last.labels&hasProgramLabels != 0 {
			labels = r.labels.programSets.find(labels, r.labels.programSets.at(a.last.labels).own)
		}
		pool.hold(heldSample{place: place{a.last.node, labels}, weight: a.surplus}, r.now)
	}
	pool.read(pool.clock + rest)
}

func (r *Recording) addUnsampled(labels cct.Labels, amount time.Duration, add func(place, charge)) {
	name := schema.NotSampled
	if kind, _ := r.labels.threadOf(labels); kind != schema.JavaThread && r.config.Engine == options.Safepoint {
		name = schema.NotJava
	}
	if amount > 0 {
		add(place{r.marker(name), labels}, charge{cpu, 0, 0, int64(amount)})
	}
}

// pendingCPU gives the time that is still in accounts, as if every thread ended now. It settles no account.
func (r *Recording) pendingCPU(add func(place, charge)) {
	copies := pools{}
	for labels, pool := range r.pools {
		copied := *pool
		copied.held = slices.Clip(copied.held)
		copies[labels] = &copied
	}
	for slot := range r.threads {
		a := &r.threads[slot].account
		if a.clock > 0 { // it has just been read, and an estimate beyond it could make a later profile the smaller
			a.unread = 0
		}
		copied := *a
		r.finishAccount(slot, &copied, copies, add)
	}
	for _, labels := range slices.Sorted(maps.Keys(copies)) {
		r.addUnsampled(labels, copies[labels].finish(r.longestGap(), add), add)
	}
	if unknown := r.unknownCPU(); unknown > 0 {
		add(place{r.marker(schema.NotSampled), r.labels.find(unknownThread, schema.NativeThread)}, charge{cpu, 0, 0, int64(unknown)})
	}
}

// endCPUPeriod puts the time of all accounts into the tree, and starts them afresh.
func (r *Recording) endCPUPeriod() {
	r.pendingCPU(r.add)
	r.inAccounts, r.programBefore = max(r.inAccounts, r.program), r.program
	clear(r.pools)
	for i := range r.threads {
		a := &r.threads[i].account
		*a = account{clock: a.clock, unread: a.unread, settled: a.settled + a.unsettled()}
	}
}

// ProgramCPU tells the CPU time of all threads but the agent's since the start, as of the latest clock records.
func (r *Recording) ProgramCPU(total time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.program = total
}

// unknownCPU is the time of threads that were in no account. Every thread's exit adds a little, which is left out.
func (r *Recording) unknownCPU() time.Duration {
	const least, share = 10 * time.Millisecond, 200
	if unknown := r.program - r.inAccounts; r.columns.amount[cpu] != 0 && unknown > least+(r.program-r.programBefore)/share {
		return unknown
	}
	return 0
}

// Usage is how a thread has used the CPU since the last call of TakeUsage.
type Usage struct {
	Slot            int
	Kind            string
	Ran, InSyscalls time.Duration
	InStep          bool // with the kernel's ticks, which therefore misjudge it
}

// TakeUsage describes the threads that have run.
func (r *Recording) TakeUsage() (all []Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for slot := range r.threads {
		t := &r.threads[slot]
		if u := t.usage; u.Ran > 0 {
			u.Slot, u.Kind, u.InStep = slot, t.kind, t.check.inStep
			all = append(all, u)
		}
		t.usage = Usage{}
	}
	return all
}
