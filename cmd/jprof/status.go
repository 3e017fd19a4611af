package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/display"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "say whether a running JVM is being recorded", ArgsUsage: targetUsage,
		Flags: []cli.Flag{switchFlag("json", "write JSON"), outputFlag("standard output")},
		Action: func(c *cli.Context) error {
			s := agentStatus{Status: control.Status{State: control.Idle}}
			note := func(p *attach.Process) error {
				s.PID, s.process = p.PID, p
				return nil
			}
			err := onTarget(c, findAgent, note, func(ctx context.Context, agent *attach.Agent) error {
				reply, err := agent.Ask(ctx, control.Ask, "")
				s.Loaded, s.Status = true, reply.Status
				return err
			})
			if err != nil && !errors.Is(err, attach.ErrNoAgent) {
				return err
			}
			return writeReport(c, s)
		},
	}
}

type agentStatus struct {
	PID    int  `json:"pid"`
	Loaded bool `json:"agent_loaded"`
	control.Status
	process *attach.Process
}

func (s agentStatus) Text(out *display.Screen) {
	line := func(format string, args ...any) { out.Prose(display.Plain, format, args...) }
	elapsed := s.Elapsed.Round(100 * time.Millisecond)
	switch {
	case !s.Loaded:
		line("%d is not recording; the agent is not loaded", s.PID)
		return
	case s.State == control.Idle:
		line("%d is not recording", s.PID)
		return
	case s.State == control.Finished:
		line("%d has finished a recording of %v; jprof stop %[1]d fetches it", s.PID, elapsed)
	case s.Duration > 0:
		line("%d has been recording for %v of %v", s.PID, elapsed, s.Duration)
	default:
		line("%d has been recording for %v", s.PID, elapsed)
	}
	line("options: %s", cmp.Or(s.Options, "the defaults"))
	if period := output.PeriodOf(s.File); period.Number > 0 {
		line("files: one for each period in %s; this is period %d", whereIs(s.process, filepath.Dir(s.File)), period.Number)
	} else if s.File != "" && s.Period > 0 {
		line("file: %s, rewritten at most every %v", whereIs(s.process, s.File), s.Period.Round(100*time.Millisecond))
	} else if s.File != "" {
		line("file: %s", whereIs(s.process, s.File))
	}
	if s.Clients > 0 {
		line("attached commands: %d", s.Clients)
	}
	if s.Problem != "" {
		out.Prose(display.Yellow, "problem: %s", s.Problem)
	}
}
