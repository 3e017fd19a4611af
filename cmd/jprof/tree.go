package main

import (
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report"
)

func treeCommand() *cli.Command {
	return &cli.Command{
		Name: "tree", Usage: "show the calling-context tree, top-down or bottom-up", ArgsUsage: "[FILE...]",
		Flags: reportFlags(byFlag(),
			switchFlag("bottom-up", "start from where the time is spent, and show the callers"),
			&cli.StringFlag{Name: "min", Value: "1", Usage: "hide nodes under `PERCENT` of the selected samples"},
		),
		Action: tree,
	}
}

func tree(c *cli.Context) error {
	by, err := grouping(c)
	if err != nil {
		return err
	}
	least, err := percent(c, "min")
	if err != nil {
		return err
	}
	m, err := readModel(c, c.Args().Slice()...)
	if err != nil {
		return err
	}
	return writeReport(c, report.NewTree(m, by, c.Bool("bottom-up"), least))
}
