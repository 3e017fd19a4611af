package sde

import (
	"context"
	"errors"
	"strings"
	"time"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// timeout is longer than the agent's own timeout for callbacks that hang.
const timeout = 15 * time.Second

var (
	errKilled = errors.New("the JVM was killed or has crashed, and its last values are lost")
	errSilent = errors.New("the JVM does not answer; it may be paused")
)

// jvm is what is known of one JVM's events.
type jvm struct {
	values []control.Counter
	err    error // why they are not current
	final  bool

	agent   *attach.Agent
	answers chan answer
}

type answer struct {
	control.Reply
	err error
}

// follow reads all the time, since an exiting JVM sends its last values without a request and does not wait long.
func (j *jvm) follow(agent *attach.Agent) {
	answers := make(chan answer, 2)
	j.agent, j.answers = agent, answers
	go func() {
		defer close(answers)
		for a := (answer{}); a.err == nil && !a.Final; answers <- a {
			a.Reply, a.err = agent.Receive(context.Background())
		}
	}()
}

func (j *jvm) ask(patterns []string) {
	if j.agent == nil {
		return
	}
	_ = j.agent.Send(control.Count, strings.Join(patterns, "\n")) // a failure shows in the answer
	a := answer{err: errSilent}
	select {
	case a = <-j.answers:
	case <-time.After(timeout):
	}
	if errors.Is(a.err, attach.ErrEnded) {
		a.err = errKilled
	}
	j.err = a.err
	if a.err == nil {
		j.take(a.Profile, a.Final)
	}
	if j.err != nil || j.final {
		j.close()
	}
}

func (j *jvm) take(data []byte, final bool) {
	j.values, j.err = control.ParseCounters(data)
	j.final = final
}

func (j *jvm) close() {
	if j.agent != nil {
		_ = j.agent.Close()
		for range j.answers { //nolint:revive // this lets the reader end
		}
		j.agent = nil
	}
}
