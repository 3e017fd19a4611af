package main

import (
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report"
	"jprof/internal/cli/report/live"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name: "top", Usage: "rank methods, lines, classes, packages, threads or labels, of a profile or live", ArgsUsage: "[FILE...] | " + targetUsage,
		Flags:  append(reportFlags(byFlag(), &cli.StringFlag{Name: "sort", Value: "self", Usage: "rank by `COLUMN`: self or total"}, rowsFlag("rows")), liveFlags()...),
		Action: top,
	}
}

func top(c *cli.Context) error {
	by, err := grouping(c)
	if err != nil {
		return err
	}
	column, err := choice(c, "sort", "self", "total")
	if err != nil {
		return err
	}
	if namesJVM(c) {
		return topLive(c, live.Settings{By: by, ByTotal: column == "total"})
	}
	if err := refuseLiveFlags(c); err != nil {
		return err
	}
	m, err := readModel(c, c.Args().Slice()...)
	if err != nil {
		return err
	}
	return writeReport(c, report.NewTop(m, by, column == "total", int(c.Uint("rows"))))
}
