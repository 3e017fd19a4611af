package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"jprof/internal/attach"
	"jprof/internal/launch"
	"jprof/internal/options"
)

const (
	targetUsage    = "PID|MAIN-CLASS"
	durationOption = "duration"
)

// optionFlags gives a flag for each of the agent's options, but those that are left out.
func optionFlags(without ...string) (flags []cli.Flag) {
	for _, o := range options.Table {
		flag := &cli.StringFlag{Name: o.Name, Usage: o.Help, DefaultText: o.Default}
		if o.Name == fileOption {
			flag.Aliases = []string{"output", "o"}
		}
		if !slices.Contains(without, o.Name) {
			flags = append(flags, flag)
		}
	}
	return flags
}

// withDefault changes what the help gives as a flag's default.
func withDefault(flags []cli.Flag, name, text string) []cli.Flag {
	for _, f := range flags {
		if f, ok := f.(*cli.StringFlag); ok && f.Name == name {
			f.DefaultText = text
		}
	}
	return flags
}

// loading says whether a command brings the agent to a JVM that lacks it.
type loading bool

const loadAgent, findAgent loading = true, false

// onTarget runs a command on the JVM that its argument names. Ctrl-C ends the context, and a second
// one the process. before may refuse the JVM while it is untouched.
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
	ctx, stop := signal.NotifyContext(c.Context, slices.DeleteFunc([]os.Signal{unix.SIGHUP, unix.SIGTERM, unix.SIGINT}, isNoHangup)...)
	defer stop()
	context.AfterFunc(ctx, stop)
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

// isNoHangup keeps nohup's promise. A script's background job ignores SIGINT too, but there it is
// the way to end a recording.
func isNoHangup(s os.Signal) bool { return s == unix.SIGHUP && signal.Ignored(s) }

var verbs = map[string]string{
	"attach": "attach to", "top": "attach to", "start": "start recording", "stop": "stop recording", "dump": "dump the profile of", "status": "ask",
}

// localError is a failure of the CLI's own, and not the JVM's.
type localError struct{ error }

func local(err error) error {
	if err == nil {
		return nil
	}
	return localError{err}
}

// guestOptions splits the flags into those that the agent gets, and the duration, which the CLI keeps.
func guestOptions(c *cli.Context) (string, options.Config, error) {
	settings, err := agentOptions(c)
	if err != nil {
		return "", options.Config{}, err
	}
	config, err := options.Parse(strings.Join(settings, ","))
	settings = slices.DeleteFunc(settings, func(s string) bool { return strings.HasPrefix(s, durationOption+"=") })
	return strings.Join(settings, ","), config, err
}
