package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report"
	"jprof/internal/cli/report/sources"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "show the source of matching methods, with the weight of each line", ArgsUsage: "PATTERN [FILE...]",
		Flags: reportFlags(rowsFlag("methods"),
			&cli.StringSliceFlag{Name: "source", KeepSpace: true, Usage: "look first in `PATH`, a folder or a source jar"},
		),
		Action: list,
	}
}

func list(c *cli.Context) error {
	if !c.Args().Present() {
		return errors.New("list needs a method: jprof list HashMap.put [FILE...]")
	}
	pattern, err := anyPattern("pattern", c.Args().First())
	if err != nil {
		return err
	}
	m, err := readModel(c, c.Args().Tail()...)
	if err != nil {
		return err
	}
	finder, err := sources.NewFinder(c.StringSlice("source"), m.Comment("jvm"))
	if err != nil {
		return err
	}
	l, err := report.NewList(m, pattern, int(c.Uint("rows")), finder)
	if err != nil {
		return err
	}
	return writeReport(c, l)
}
