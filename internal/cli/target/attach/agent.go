package attach

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
)

// ErrEnded is the result of talking to a JVM that has died.
var ErrEnded = errors.New("it has ended")

// Agent is a connection to the agent in a JVM.
type Agent struct {
	*Process
	*control.Conn
	build string
}

func newAgent(p *Process, conn *os.File, library string) (a *Agent, err error) {
	a = &Agent{Process: p, Conn: control.NewConn(conn)}
	if library != "" {
		if a.build, err = control.Build(library); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return a, nil
}

// Send makes a request without waiting for its reply.
func (a *Agent) Send(command control.Command, options string) error {
	return explain(context.Background(), a.Request(control.Request{Build: a.build, Command: command, Options: options}))
}

// Receive waits for the next reply, for as long as ctx lasts.
func (a *Agent) Receive(ctx context.Context) (control.Reply, error) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = a.SetReadDeadline(time.Now())
		close(interrupted)
	})
	reply, err := a.NextReply()
	if !stop() { // the next call must not find the deadline
		<-interrupted
		_ = a.SetReadDeadline(time.Time{})
	}
	return reply, explain(ctx, err)
}

// Ask makes a request and waits for its reply.
func (a *Agent) Ask(ctx context.Context, command control.Command, options string) (control.Reply, error) {
	if err := a.Send(command, options); err != nil {
		return control.Reply{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, replyTimeout, errSilent)
	defer cancel()
	return a.Receive(ctx)
}

var errSilent = errors.New("it does not answer; it may be paused or out of file descriptors, or the agent may have failed")

func explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return cmp.Or(context.Cause(ctx), errSilent)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET):
		return ErrEnded
	}
	return err
}
