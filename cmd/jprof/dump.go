package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/options"
)

func dumpCommand() *cli.Command {
	return &cli.Command{
		Name: "dump", Usage: "save a running JVM's profile so far, and go on recording", ArgsUsage: targetUsage,
		Flags: []cli.Flag{outputFlag(options.DefaultFile)},
		Action: func(c *cli.Context) error {
			out := &saver{pattern: c.String("output")}
			return onTarget(c, findAgent, out.prepare, func(ctx context.Context, agent *attach.Agent) error {
				reply, err := agent.Ask(ctx, control.Dump, "")
				if err != nil {
					return err
				}
				return out.saveKept(agent, reply)
			})
		},
	}
}
