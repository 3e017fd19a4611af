package main

import (
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/gprof"
)

func gprofCommand() *cli.Command {
	return &cli.Command{
		Name: "gprof", Usage: "print the flat profile and the call graph in gprof's layout", ArgsUsage: "[FILE...]",
		Flags: reportFlags(),
		Action: func(c *cli.Context) error {
			m, err := readModel(c, c.Args().Slice()...)
			if err != nil {
				return err
			}
			graph, err := gprof.New(m)
			if err != nil {
				return err
			}
			return writeReport(c, graph)
		},
	}
}
