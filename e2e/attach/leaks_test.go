package attach

import (
	"context"
	"testing"
	"time"

	"jprof/bench/attach/usage"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

func TestRoundsLeakNothing(t *testing.T) {
	t.Parallel()
	// The JVM's own memory stands still: its heap is all there, and it compiles nothing.
	s, sh := serve(t, plain("-Xint", "-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC")), newShell(t)
	s.do("idle")
	rounds := func(n int) (u usage.Usage) {
		for i := range n {
			agent, err := attach.Connect(context.Background(), s.pid, sh.library(), func() {})
			check(t, err)
			r, err := agent.Record(context.Background(), []string{"", "timer=sampler", "engine=safepoint"}[i%3])
			check(t, err)
			r.End()
			for last := false; !last; {
				update := <-r.Updates
				check(t, update.Err)
				last = update.Final
			}
			check(t, agent.Close())
		}
		eventually(t, "the agent's threads use no CPU for half a second", func() bool {
			before, err := usage.Of(s.pid)
			check(t, err)
			time.Sleep(500 * time.Millisecond)
			u, err = usage.Of(s.pid)
			return err == nil && u.AgentThreads > 0 && u.AgentCPU == before.AgentCPU
		})
		return u
	}
	before, after := rounds(15), rounds(200)
	t.Logf("before %+v, after %+v", before, after)
	// Go keeps the threads that it once needed together, with their stacks and caches.
	const pooled, slack = 6, 4 << 20
	if after.Threads-after.AgentThreads != before.Threads-before.AgentThreads || after.AgentThreads > before.AgentThreads+pooled ||
		after.Descriptors != before.Descriptors || after.Memory > before.Memory+slack || after.Mappings > before.Mappings+8*pooled || after.Timers != 0 {
		t.Error("something has grown")
	}
	if sh.status(s).State != control.Idle {
		t.Error("it is still recording")
	}
	s.checkUnharmed()
}
