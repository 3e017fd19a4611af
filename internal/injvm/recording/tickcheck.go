package recording

import (
	"math"
	"time"

	"jprof/cct"
	"jprof/internal/unwind/sample"
)

// tickCheck finds out whether a thread runs in step with the kernel's ticks, which then always meet it at the same
// point of its work, or never. That shows in one of two ways: the ticks' total parts from the thread's clock, or
// samples at random moments find it where ticks do not. Each trial covers a few seconds of the thread's CPU time.
type tickCheck struct {
	inStep bool
	trial
}

type trial struct {
	failed         bool
	ran, estimated time.Duration
	squares        float64 // of the estimated weights that are larger than a tick's
	all            counts
	contexts       map[cct.Node]counts // with their callees
	leaves         int
}

// counts counts the samples in Java.
type counts struct{ ticks, random float64 }

func isTick(timer sample.Timer) bool { return timer >= sample.Tick }

func (r *Recording) checkSample(t *thread, s *sample.Record, weight time.Duration, java cct.Node) {
	c := &t.check
	if c.inStep && isTick(s.Timer) || !c.inStep && !s.Spare {
		c.estimated += weight
		if weight > r.samplePeriod() {
			c.squares += float64(weight) * float64(weight)
		}
	}
	// Where the interval is shorter than a tick, random samples are the rule and there are no ticks to compare.
	if r.config.Interval < r.source.Tick || s.Timer != sample.TickInJava && (s.Timer != sample.Random || !s.Interrupted) {
		return
	}
	held := t.account.held
	if news := c.compare(r.tree, java, s.Timer == sample.Random) && c.fail(); c.inStep && !news {
		held = held[len(held)-1:] // the engine may not have heard yet
	}
	for i := 0; c.inStep && i < len(held); i++ { // random samples stand for the time that they share with ticks
		if timer := held[i].timer; timer == sample.TickInJava || timer == sample.Random {
			held[i].spare = timer == sample.TickInJava
		}
	}
}

// compare counts a sample, and reports whether random samples are far more often in one of its contexts than ticks are.
func (c *trial) compare(tree *cct.Tree, leaf cct.Node, random bool) (differ bool) {
	const leastDifference = 0.1
	if c.contexts == nil {
		c.contexts = map[cct.Node]counts{}
	}
	if _, seen := c.contexts[leaf]; !seen {
		c.leaves++
	}
	c.all.count(random)
	for node := leaf; node != cct.Root; node, _ = tree.Parent(node) {
		n := c.contexts[node]
		n.count(random)
		c.contexts[node] = n
		// The more contexts there are, the likelier one of them is to differ by chance.
		differ = differ || random && n.random/c.all.random-n.ticks/c.all.ticks >= leastDifference &&
			gTest(n, c.all) > 12+2*math.Log(float64(c.leaves))
	}
	return differ
}

func (t *counts) count(random bool) {
	if random {
		t.random++
	} else {
		t.ticks++
	}
}

// gTest is the statistic of the G-test that part has the same mix as all.
func gTest(part, all counts) float64 {
	term := func(n float64) float64 { return n * math.Log(max(n, 1)) }
	entropy := func(t counts) float64 { return term(t.ticks+t.random) - term(t.ticks) - term(t.random) }
	return 2 * (entropy(all) - entropy(part) - entropy(counts{all.ticks - part.ticks, all.random - part.random}))
}

// checkClock takes what a thread has run since the last reading. It reports false while that is in doubt.
func (r *Recording) checkClock(t *thread, ran time.Duration) (certain bool) {
	const trialLength, doubt, proof = 400, 2, 4 // periods of at least 10 ms; standard deviations
	if r.source.Tick == 0 {
		return true
	}
	c := &t.check
	c.ran += ran
	period, larger := float64(r.samplePeriod()), float64(max(c.ran, c.estimated))
	difference := math.Abs(float64(c.ran-c.estimated)) / math.Sqrt(float64(r.source.Tick)*larger+period*period+c.squares)
	if difference > proof && c.fail() {
		// The ticks so far get no more than they stand for. Random samples will take the rest.
		t.account.settle(min(t.account.heldWeight(), t.account.unsettled()), r.add)
	}
	if c.ran >= trialLength*max(r.config.Interval, 10*time.Millisecond) {
		c.inStep, c.trial = c.failed, trial{}
	}
	return c.inStep || difference < doubt
}

// fail reports whether the thread was not known to be in step.
func (c *tickCheck) fail() (news bool) {
	news = !c.inStep
	c.inStep, c.failed = true, true
	return news
}

func (c *trial) forgetContexts() { c.all, c.contexts, c.leaves = counts{}, nil, 0 }
