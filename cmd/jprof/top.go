package main

import (
	"github.com/urfave/cli/v2"

	"jprof/internal/model"
	"jprof/internal/report"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name: "top", Usage: "rank methods, lines, classes, packages or threads", ArgsUsage: "[FILE...]",
		Flags:  reportFlags(byFlag(), &cli.StringFlag{Name: "sort", Value: "self", Usage: "rank by `COLUMN`: self or total"}, rowsFlag("rows")),
		Action: top,
	}
}

func top(c *cli.Context) error {
	by, err := choice(c, "by", model.Groupings...)
	if err != nil {
		return err
	}
	column, err := choice(c, "sort", "self", "total")
	if err != nil {
		return err
	}
	m, err := readModel(c, c.Args().Slice()...)
	if err != nil {
		return err
	}
	return writeReport(c, report.NewTop(m, by, column == "total", int(c.Uint("rows"))))
}
