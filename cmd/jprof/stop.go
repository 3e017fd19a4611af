package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/options"
	"jprof/internal/shared/output"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "end a recording that start or -agentpath began", ArgsUsage: targetUsage,
		Flags:  []cli.Flag{outputFlag("the recording's own file, or else " + options.DefaultFile)},
		Action: stopRecording,
	}
}

func stopRecording(c *cli.Context) error {
	out := &saver{pattern: c.String("output")}
	// Without -o, the folder that we are in may not be needed.
	var unusable error
	prepare := func(p *attach.Process) error {
		unusable = out.prepare(p)
		if out.pattern == "" {
			return nil
		}
		return unusable
	}
	return onTarget(c, findAgent, prepare, func(ctx context.Context, agent *attach.Agent) error {
		hasOwnFile := func(s control.Status) bool { return !s.Spare && s.Problem == "" && agent.SharesFiles() }
		if unusable != nil {
			if reply, err := agent.Ask(ctx, control.Ask, ""); err == nil && !hasOwnFile(reply.Status) {
				return local(unusable)
			}
		}
		reply, err := agent.Ask(ctx, control.Stop, "")
		if err != nil {
			return err
		}
		switch s := reply.Status; {
		case s.Problem != "":
			tell("the JVM %s", s.Problem)
		case output.IsPeriod(s.File):
			tell("the JVM wrote its last period, %s", whereIs(agent.Process, s.File))
		case !s.Spare:
			tell("the JVM wrote %s", whereIs(agent.Process, s.File))
		}
		switch {
		case out.pattern == "" && hasOwnFile(reply.Status):
			p, err := attach.ProfileOf(reply)
			if err != nil {
				return err
			}
			return local(summarise(p))
		case unusable != nil:
			return local(unusable)
		}
		if err := out.saveKept(agent, reply); err != nil {
			return err
		}
		_, _ = agent.Ask(ctx, control.Discard, "") // at worst, a spare file stays
		return nil
	})
}
