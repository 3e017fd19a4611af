package main

import (
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/web"
)

func webCommand() *cli.Command {
	return &cli.Command{
		Name: "web", Usage: "open pprof's own interface, for this user on this machine only", ArgsUsage: "[FILE...]",
		Flags: selectionFlags(
			&cli.UintFlag{Name: "port", Usage: "listen on `PORT` of 127.0.0.1", DefaultText: "any free one"},
			switchFlag("no-browser", "only print the address"),
		),
		Action: func(c *cli.Context) error {
			p, err := readProfile(c)
			if err != nil {
				return err
			}
			return web.Serve(p, c.Uint("port"), !c.Bool("no-browser"), tell)
		},
	}
}
