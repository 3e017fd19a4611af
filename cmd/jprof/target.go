package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/options"
)

const (
	targetUsage    = "PID|MAIN-CLASS"
	fileOption     = "file"
	durationOption = "duration"
	rotateOption   = "rotate"
	keepOption     = "keep"
)

// optionFlags gives a flag for each of the agent's options, except those that are left out.
func optionFlags(without ...string) (flags []cli.Flag) {
	for _, o := range options.Table {
		switch {
		case slices.Contains(without, o.Name):
		case isList(o):
			flags = append(flags, &cli.StringSliceFlag{Name: o.Name, Usage: o.Help, DefaultText: o.Default})
		case o.Name == fileOption:
			flags = append(flags, &cli.StringFlag{Name: o.Name, Usage: o.Help, DefaultText: o.Default, Aliases: []string{"output", "o"}})
		default:
			flags = append(flags, &cli.StringFlag{Name: o.Name, Usage: o.Help, DefaultText: o.Default})
		}
	}
	return flags
}

func isList(o options.Option) bool { return o.Value == "LIST" }

// optionValue joins the values of a list's flag, which may be repeated.
func optionValue(c *cli.Context, o options.Option) string {
	if isList(o) {
		return strings.Join(c.StringSlice(o.Name), "+")
	}
	return c.String(o.Name)
}

// clientFlags are those of a command that gets its profile over the socket. It accepts the flags of
// rotation only to say which commands they belong to.
func clientFlags(without ...string) []cli.Flag {
	return append(optionFlags(append(without, rotateOption, keepOption)...), &cli.StringFlag{Name: rotateOption, Hidden: true}, &cli.StringFlag{Name: keepOption, Hidden: true})
}

func inCategory(category string, flags []cli.Flag) []cli.Flag {
	for _, f := range flags {
		switch f := f.(type) {
		case *cli.StringFlag:
			f.Category = category
		case *cli.StringSliceFlag:
			f.Category = category
		}
	}
	return flags
}

// refuseFlags fails if any of these flags has been given.
func refuseFlags(c *cli.Context, flags []cli.Flag, because string) error {
	for _, f := range flags {
		if name := f.Names()[0]; c.IsSet(name) {
			return fmt.Errorf("--%s %s; see %s --help", name, because, c.Command.HelpName)
		}
	}
	return nil
}

// agentOptions turns the flags into the agent's options, and checks them before anything runs. A
// default has the form name=value.
func agentOptions(c *cli.Context, defaults ...string) (settings []string, err error) {
	for _, setting := range defaults {
		if name, _, _ := strings.Cut(setting, "="); !c.IsSet(name) {
			settings = append(settings, setting)
		}
	}
	for _, o := range options.Table {
		if o.Name == fileOption || !c.IsSet(o.Name) {
			continue
		}
		value := optionValue(c, o)
		if strings.Contains(value, ",") {
			return nil, fmt.Errorf("bad --%s %q: a value cannot have a comma (%s)", o.Name, value, o.Help)
		}
		settings = append(settings, o.Name+"="+value)
	}
	_, err = options.Parse(strings.Join(settings, ","))
	return settings, err
}

// withDefault changes what the help gives as a flag's default.
func withDefault(flags []cli.Flag, name, text string) []cli.Flag {
	for _, f := range flags {
		if f.Names()[0] != name {
			continue
		}
		switch f := f.(type) {
		case *cli.StringFlag:
			f.DefaultText = text
		case *cli.StringSliceFlag:
			f.DefaultText = text
		}
	}
	return flags
}

// loading says whether a command brings the agent to a JVM that lacks it.
type loading bool

const loadAgent, findAgent loading = true, false

// onTarget runs a command on the JVM that its argument names. before may refuse the JVM before the agent
// is loaded.
func onTarget(c *cli.Context, load loading, before func(*attach.Process) error, do func(context.Context, *attach.Agent) error) error {
	if c.NArg() != 1 {
		return fmt.Errorf("%s takes one JVM, by its process id or its main class; jprof ps lists them", c.Command.Name)
	}
	pid, err := attach.Find(c.Args().First())
	if err != nil {
		return err
	}
	var library string
	if load {
		if library, err = launch.Library(); err != nil {
			return err
		}
	}
	ctx, stop := untilSignal(c)
	defer stop()
	p, err := attach.Inspect(pid)
	if err == nil && before != nil {
		err = local(before(p))
	}
	var agent *attach.Agent
	if err == nil {
		agent, err = attach.Connect(ctx, pid, library, func() { tell("waiting for %d", pid) })
	}
	if err == nil {
		defer func() { _ = agent.Close() }()
		err = do(ctx, agent)
	}
	if _, ours := errors.AsType[localError](err); err != nil && !ours {
		return fmt.Errorf("cannot %s %d: %w", verbs[c.Command.Name], pid, err)
	}
	return err
}

// signalled is the cause of a context that untilSignal has ended.
type signalled struct{ os.Signal }

func (signalled) Error() string { return "interrupted" }

// untilSignal gives a context that Ctrl-C ends. A second one ends the process.
func untilSignal(c *cli.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(c.Context)
	signals := make(chan os.Signal, 1)
	// A script's background job ignores SIGINT, but there too it is the way to end a recording.
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT)
	if !signal.Ignored(unix.SIGHUP) { // as it is under nohup
		signal.Notify(signals, unix.SIGHUP)
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			cancel(signalled{s})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// within ends a context after a duration, unless that is 0.
func within(ctx context.Context, duration time.Duration) (context.Context, func()) {
	if duration == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, duration)
}

var verbs = map[string]string{
	"attach": "attach to", "top": "attach to", "start": "start recording", "stop": "stop recording", "dump": "dump the profile of", "status": "ask",
	"serve": "serve",
}

// localError is a failure of the CLI's own, and not the JVM's.
type localError struct{ error }

func local(err error) error {
	if err == nil {
		return nil
	}
	return localError{err}
}

// clientOptions splits the flags into those that the agent gets, and the duration, which the CLI keeps.
func clientOptions(c *cli.Context) (string, options.Config, error) {
	if c.IsSet(rotateOption) || c.IsSet(keepOption) {
		return "", options.Config{}, fmt.Errorf("%s does not rotate; use jprof start --rotate for files, or jprof push for a server", c.Command.Name)
	}
	settings, err := agentOptions(c)
	if err != nil {
		return "", options.Config{}, err
	}
	config, err := options.Parse(strings.Join(settings, ","))
	settings = slices.DeleteFunc(settings, func(s string) bool { return strings.HasPrefix(s, durationOption+"=") })
	return strings.Join(settings, ","), config, err
}
