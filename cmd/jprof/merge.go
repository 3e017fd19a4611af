package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/display"
)

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name: "merge", Usage: "add profiles up into one pprof file", ArgsUsage: "FILE...",
		Flags:  selectionFlags(outputFlag("standard output")),
		Action: merge,
	}
}

func merge(c *cli.Context) error {
	if destination(c) == stdout && display.IsTerminal(os.Stdout) {
		return errors.New("a pprof file is binary; name a file with -o")
	}
	p, err := readProfile(c)
	if err != nil {
		return err
	}
	// Compacting also drops the names that only the filtered samples had.
	return write(destination(c), p.Compact().Write)
}
