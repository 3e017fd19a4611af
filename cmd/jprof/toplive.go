package main

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"time"

	"github.com/google/pprof/profile"
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
	"jprof/internal/cli/report/live"
	"jprof/internal/cli/target/attach"
)

// batchDuration is how long top records without a terminal.
const batchDuration = 3 * time.Second

func liveFlags() []cli.Flag {
	return inCategory("for a running JVM:", withDefault(clientFlags(fileOption), durationOption, "until q, or "+batchDuration.String()+" without a terminal"))
}

func refuseLiveFlags(c *cli.Context) error {
	return refuseFlags(c, liveFlags(), "is for a running JVM, and top has been given none")
}

// namesJVM reports whether top's argument is a running JVM. A file of that name comes first.
func namesJVM(c *cli.Context) bool {
	name := c.Args().First()
	if _, err := os.Lstat(name); err == nil || c.NArg() != 1 || name == load.Stdin {
		return false
	}
	if _, err := strconv.Atoi(name); err == nil {
		return true
	}
	jvms, _ := attach.Named(name)
	return len(jvms) > 0
}

// topLive ends by printing the top of the whole recording, which stays in the terminal.
func topLive(c *cli.Context, view live.Settings) (err error) {
	settings, config, err := clientOptions(c)
	if err == nil {
		view.Selection, err = selection(c)
	}
	if err != nil {
		return err
	}
	interactive := display.IsTerminal(os.Stdin) && display.IsTerminal(os.Stdout) && os.Getenv("TERM") != "dumb" && !c.Bool("json") && !c.IsSet("output")
	var p *profile.Profile
	err = onTarget(c, loadAgent, nil, func(ctx context.Context, agent *attach.Agent) error {
		r, err := agent.Record(ctx, settings)
		switch {
		case err != nil:
		case !interactive:
			p, err = follow(ctx, r, cmp.Or(config.Duration, batchDuration), func(*profile.Profile) {})
		default:
			ctx, cancel := within(ctx, config.Duration)
			defer cancel()
			p, err = live.Run(ctx, r, view)
		}
		return err
	})
	if err != nil || p == nil {
		return err
	}
	m, err := model.New(p, view.Selection)
	if err != nil {
		return err
	}
	return writeReport(c, report.NewTop(m, view.By, view.ByTotal, int(c.Uint("rows"))))
}
