package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

// jvm is a JVM that a Fleet follows. Its periods are read from its folder. The connection only tells
// where that is, and when the JVM has ended.
type jvm struct {
	fleet     *Fleet
	process   *attach.Process
	claim     string
	isWatched bool // it was found by name or by --all, so it is followed beyond the end of a recording

	agent     *attach.Agent
	recording string // "" between two
	release   func(string)
	began     bool // we have started this recording
	followed  bool // it has had a recording that we followed
	problem   string
	loadErr   error // the result of loading the agent
}

var errStopped = errors.New("its recording has ended")

func (j *jvm) follow(ctx context.Context) {
	defer func() { j.leave(j.fleet.stops()) }()
	if j.isWatched {
		j.report(ctx, j.check(ctx))
	}
	for j.wait(ctx) {
		err := j.check(ctx)
		if errors.Is(err, errStopped) && !j.isWatched {
			j.fleet.log("%d is no longer recording", j.process.PID)
			return
		}
		j.report(ctx, err)
	}
}

func (j *jvm) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, attach.ErrEnded) && err.Error() != j.problem && j.process.Alive() {
		j.problem = err.Error()
		j.fleet.log("cannot follow %d (%s): %v", j.process.PID, j.process.Command()[0], err)
	}
}

// wait returns when it is time for the next check, or false if there is to be none.
func (j *jvm) wait(ctx context.Context) bool {
	period, cancel := context.WithTimeout(ctx, statusPeriod)
	defer cancel()
	if j.agent != nil {
		if _, err := j.agent.Receive(period); errors.Is(err, attach.ErrEnded) {
			j.disconnect()
		}
	}
	// A JVM's descriptors close a moment before it counts as ended.
	for pause := time.Millisecond; j.agent == nil && period.Err() == nil && j.process.Alive(); pause *= 2 {
		sleep(period, pause)
	}
	if !j.process.Alive() {
		if j.followed {
			j.fleet.log("%d has ended", j.process.PID)
		}
		j.end()
		return false
	}
	return ctx.Err() == nil
}

// check finds the recording to follow. It starts one only the first time, so that it never undoes a jprof stop.
func (j *jvm) check(ctx context.Context) error {
	if err := j.connect(ctx); err != nil {
		return err
	}
	reply, err := j.ask(control.Ask, "")
	if err != nil {
		return err
	}
	if reply.Status.State != control.Recording && !j.followed {
		if err := j.take(reply.Status); err != nil { // one that has reached its duration
			return err
		}
		j.end()
		if reply, err = j.ask(control.Start, j.fleet.Options); err != nil {
			return err
		}
		j.began = true
	}
	status := reply.Status
	if status.State != control.Recording || !output.IsPeriod(status.File) {
		j.end()
		if j.followed {
			return errStopped
		}
		return fmt.Errorf("it is recording without --rotate (%s); end that first", cmp.Or(status.Options, "the defaults"))
	}
	if j.recording != output.PeriodOf(status.File).Recording {
		if j.recording != "" {
			j.end()
		}
		if err := j.take(status); err != nil {
			return err
		}
		j.followed, j.problem = true, ""
		j.fleet.log("following %d (%s), which records with %s", j.process.PID, j.agent.Command()[0], status.Options)
	}
	if status.Problem != "" {
		j.fleet.logOnce(status.Problem, "%d %s", j.process.PID, status.Problem)
	}
	return nil
}

// connect loads the agent only once: each try may cost the JVM a signal.
func (j *jvm) connect(ctx context.Context) (err error) {
	if j.agent != nil {
		return nil
	}
	p, err := attach.Inspect(j.process.PID)
	if err == nil && j.loadErr != nil && !p.HasAgent() {
		return j.loadErr
	} else if err == nil && j.isWatched && !p.IsStarting() {
		err = p.Obstacle()
	}
	if err != nil {
		return err
	}
	if !j.followed && !p.SharesFiles() { // its /tmp may have outlived an earlier container
		if tmp, err := p.Folder(control.Folder); err == nil {
			j.fleet.adopt(tmp)
		}
	}
	j.agent, j.loadErr = attach.Connect(ctx, p.PID, j.fleet.Library, func() {})
	return j.loadErr
}

// ask cannot be cancelled, so that we know of every recording that we have begun.
func (j *jvm) ask(command control.Command, options string) (control.Reply, error) {
	reply, err := j.agent.Ask(context.Background(), command, options)
	if err != nil {
		j.disconnect() // a late answer would be taken for the next
	}
	return reply, err
}

func (j *jvm) disconnect() {
	if j.agent != nil {
		_, j.agent = j.agent.Close(), nil
	}
}

// take hands the folder of a recording that rotates to the pusher.
func (j *jvm) take(status control.Status) error {
	if !output.IsPeriod(status.File) {
		return nil
	}
	folder, err := j.agent.Folder(path.Dir(status.File))
	if err == nil {
		j.release, err = j.fleet.AddFolder(folder, spool.Options{Remove: status.Spare || j.fleet.Remove, Private: status.Spare, Claim: j.claim})
	}
	if err == nil {
		j.recording = output.PeriodOf(status.File).Recording
	} else if status.State != control.Recording {
		return nil
	}
	return err
}

func (j *jvm) end() {
	if j.recording != "" {
		j.release(j.recording)
	}
	j.recording, j.began = "", false
}

// leave lets the recording go on, unless it is to be stopped and is our own.
func (j *jvm) leave(stop bool) {
	defer j.disconnect()
	if stop && j.began && j.agent != nil {
		if reply, err := j.ask(control.Ask, ""); err == nil && cmp.Or(j.recording, output.PeriodOf(reply.Status.File).Recording) == output.PeriodOf(reply.Status.File).Recording {
			if _, err = j.ask(control.Stop, ""); err == nil {
				j.end()
			}
		}
	}
	if j.recording != "" {
		j.fleet.log("%d goes on recording; jprof stop %[1]d ends that", j.process.PID)
	}
}
