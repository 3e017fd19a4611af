package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/report/findings"
	"jprof/internal/shared/options"
)

func traceCommand() *cli.Command {
	return &cli.Command{
		Name: "trace", Usage: "print the findings of exact tracing", ArgsUsage: "[FILE...]",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "module", Usage: "show only the modules in `LIST`, joined by +", DefaultText: "all that were recorded"},
			&cli.UintFlag{Name: "young", Usage: "let lazy's simulator collect after every `MIB`", DefaultText: "the run's mean"},
			rowsFlag("rows of each module"), switchFlag("json", "write JSON"), outputFlag("standard output"),
		},
		Action: func(c *cli.Context) error {
			o := findings.Options{Rows: int(min(c.Uint("rows"), 1<<30)), Young: int64(min(c.Uint("young"), 1<<30)) << 20}
			if list := strings.ReplaceAll(strings.Join(c.StringSlice("module"), "+"), ",", "+"); list != "" {
				config, err := options.Parse("trace=" + list)
				if err != nil {
					return fmt.Errorf("bad --module %q: use %s", list, strings.Join(options.TraceModules, " or "))
				}
				o.Modules = config.Modules
			}
			if err := protectInputs(c, c.Args().Slice()); err != nil {
				return err
			}
			p, err := load.Files(inputs(c.Args().Slice())...)
			if err != nil {
				return err
			}
			report, err := findings.New(p, o)
			if err != nil {
				return err
			}
			return writeReport(c, report)
		},
	}
}
