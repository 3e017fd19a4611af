package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/pprof/profile"
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
	"jprof/internal/cli/target/attach"
)

func attachCommand() *cli.Command {
	return &cli.Command{
		Name: "attach", Usage: "profile a running JVM", ArgsUsage: targetUsage,
		Flags: withDefault(clientFlags(), durationOption, "until Ctrl-C"),
		Action: func(c *cli.Context) error {
			settings, config, err := clientOptions(c)
			if err != nil {
				return err
			}
			out := &saver{pattern: c.String(fileOption)}
			return onTarget(c, loadAgent, out.prepare, func(ctx context.Context, agent *attach.Agent) error {
				r, err := agent.Record(ctx, settings)
				if err != nil {
					return err
				}
				p, err := follow(ctx, r, config.Duration, out.checkpoint)
				if p != nil {
					err = errors.Join(err, out.save(p))
				}
				return err
			})
		},
	}
}

// follow shows a recording's progress until it ends, and returns the latest profile, if any has come.
func follow(ctx context.Context, r *attach.Recording, duration time.Duration, checkpoint func(*profile.Profile)) (latest *profile.Profile, err error) {
	began, until := time.Now(), "until Ctrl-C"
	if duration > 0 {
		until = "for " + duration.String()
	}
	ctx, cancel := within(ctx, duration)
	defer cancel()
	defer context.AfterFunc(ctx, r.End)()
	if r.Shared {
		until += ", as part of a recording that was running with " + cmp.Or(r.Options, "the default options")
	}
	tell("recording %d (%s) %s", r.PID, r.Command()[0], until)
	tellEach(r.Missing)
	var size string
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			progress(time.Since(began).Round(time.Second).String() + size)
		case u := <-r.Updates:
			latest = cmp.Or(u.Profile, latest)
			if u.Final {
				progress("")
				return latest, explainEnd(u.Err, latest, ctx.Err() != nil)
			}
			checkpoint(latest)
			if m, err := model.New(latest.Copy(), model.Selection{}); err == nil {
				size = ": " + report.Summarise(m).Size()
			}
		}
	}
}

// explainEnd treats a JVM's death as a normal end, if a profile has arrived before it.
func explainEnd(err error, latest *profile.Profile, asked bool) error {
	switch {
	case errors.Is(err, attach.ErrEnded) && latest != nil:
		tell("the JVM has died; the profile covers the first %v", time.Duration(latest.DurationNanos).Round(100*time.Millisecond))
		return nil
	case err == nil && !asked:
		tell("the JVM has exited")
	}
	return err
}

// progress rewrites one line, on a terminal only.
func progress(text string) {
	if display.IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		fmt.Fprint(os.Stderr, "\r\x1b[K", display.Escape(text))
	}
}

func tellEach(lines []string) {
	for _, line := range lines {
		tell("%s", line)
	}
}
