package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/proc"
	"jprof/internal/cli/counters/table"
	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/output"
)

const (
	usualEvents   = "task-clock, cpus-used, context-switches, cpu-migrations, page-faults, cycles, instructions, ipc, branch-miss-rate"
	leastInterval = 10 * time.Millisecond
)

func statCommand() *cli.Command {
	return &cli.Command{
		Name: "stat", Usage: "count events on a command or a running JVM", ArgsUsage: "-- COMMAND [ARGUMENT...] | " + targetUsage,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "events", Aliases: []string{"e"}, DefaultText: usualEvents,
				Usage: "count the events in `LIST`, joined by commas: names from jprof events, patterns with *, or NAME=FORMULA"},
			&cli.StringFlag{Name: "by", Value: "process", Usage: "count by `WHAT`: process, or also by thread"},
			&cli.StringFlag{Name: "interval", Aliases: []string{"I"}, Usage: "also report after each `DURATION`, from 10ms up"},
			&cli.StringFlag{Name: durationOption, Usage: "count for `DURATION`", DefaultText: "until the target ends, or Ctrl-C"},
			switchFlag("csv", "write CSV"), switchFlag("json", "write JSON, a line for each report"),
			outputFlag("standard error for a command, else standard output"),
		},
		Action: stat,
	}
}

// statRun is what the flags of stat ask for.
type statRun struct {
	events             []string
	target             counters.Target
	interval, duration time.Duration
	format             func(io.Writer) table.Writer
	open               func() (*os.File, error) // at the first report, so that a failure leaves an old file alone
}

func stat(c *cli.Context) error {
	// The parser drops the "--" that tells a command from a main class.
	isCommand := slices.Contains(os.Args, "--")
	if !c.Args().Present() || !isCommand && c.NArg() > 1 {
		return errors.New("stat needs a command after --, or one JVM: jprof stat -- java -jar app.jar, or jprof stat PID")
	}
	s, err := newStatRun(c, isCommand)
	if err != nil {
		return err
	}
	if isCommand {
		return s.command(c.Args().Slice())
	}
	return s.live(c)
}

func newStatRun(c *cli.Context, isCommand bool) (s *statRun, err error) {
	s = &statRun{events: c.StringSlice("events"), format: table.Text}
	if !c.IsSet("events") {
		s.events = []string{usualEvents}
	}
	by, err := choice(c, "by", "process", "thread")
	if err != nil {
		return nil, err
	}
	if s.interval, err = leastDuration(c, "interval"); err != nil {
		return nil, err
	}
	if s.duration, err = leastDuration(c, durationOption); err != nil {
		return nil, err
	}
	s.target = counters.Target{ByThread: by == "thread", Periodic: s.interval+s.duration != 0}
	switch {
	case c.Bool("csv") && c.Bool("json"):
		return nil, errors.New("choose one of --csv and --json")
	case c.Bool("csv"):
		s.format = table.CSV
	case c.Bool("json"):
		s.format = table.JSON
	}
	switch path := destination(c); {
	case isCommand && !c.IsSet("output"):
		s.open = func() (*os.File, error) { return os.Stderr, nil }
	case path == stdout:
		s.open = func() (*os.File, error) { return os.Stdout, nil }
	default:
		file, err := output.New(path)
		if err != nil {
			return nil, err
		}
		s.open = file.Create
	}
	return s, nil
}

// leastDuration reads a flag that is 0 when it is not given.
func leastDuration(c *cli.Context, flag string) (time.Duration, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(c.String(flag)), "")))
	if err != nil || d < leastInterval {
		return 0, fmt.Errorf("bad --%s %q: use a duration of %v or more, such as 500ms or 30s", flag, c.String(flag), leastInterval)
	}
	return d, nil
}

func (s *statRun) command(command []string) error {
	runtime.LockOSThread() // as Open demands
	session, err := components.Open(s.events, &s.target)
	if err != nil {
		return err
	}
	defer session.Close()
	var countErr error
	status, err := launch.Watch(command, s.target.JavaOptions, s.target.Environment, func(pid int, ended <-chan struct{}) {
		session.Start(pid)
		countErr = s.count(session, ended)
	})
	err = cmp.Or(err, countErr)
	if status == 0 {
		return err
	} else if err == nil {
		return cli.Exit("", status)
	}
	return cli.Exit(err, status)
}

func (s *statRun) live(c *cli.Context) error {
	pid, err := attach.Find(c.Args().First())
	if err != nil {
		return fmt.Errorf("%w, and a command goes after --", err)
	}
	p, err := attach.Inspect(pid)
	if err != nil {
		return fmt.Errorf("cannot count %d: %w", pid, err)
	}
	ctx, stop := untilSignal(c)
	defer stop()
	s.target.PID = p.PID
	session, err := components.Open(s.events, &s.target)
	if err != nil {
		return err
	}
	defer session.Close()
	session.Start(p.PID)
	switch {
	case session.AllFailed():
		stop()
	case s.duration == 0:
		tell("counting %d; Ctrl-C ends it", p.PID)
	}
	go func() {
		defer stop()
		for ctx.Err() == nil && proc.Alive(p.PID) {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return s.count(session, ctx.Done())
}

func (s *statRun) count(session *counters.Session, ended <-chan struct{}) error {
	var write table.Writer
	total, err := session.Run(s.interval, s.duration, ended, func(span counters.Span) error {
		if write == nil {
			file, err := s.open()
			if err != nil {
				return err
			}
			write = s.format(file)
		}
		return write(span)
	})
	if err == nil && !slices.ContainsFunc(total.Counts, func(c counters.Count) bool { return c.Err == nil }) {
		return errors.New("none of the events could be counted; jprof events lists those that work here")
	}
	return err
}
