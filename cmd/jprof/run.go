package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"jprof/internal/launch"
	"jprof/internal/options"
	"jprof/internal/output"
)

const (
	fileOption  = "file"
	summaryRows = 10
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "profile a command and every JVM that it starts", ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Flags: append(optionFlags(),
			&cli.DurationFlag{Name: "wait", Value: 5 * time.Second, Usage: "wait up to `DURATION` for processes that outlive the command"},
		),
		Action: run,
	}
}

func run(c *cli.Context) error {
	if !c.Args().Present() {
		return errors.New("run needs a command: jprof run -- java -jar app.jar")
	}
	settings, err := agentOptions(c)
	if err != nil {
		return err
	}
	if c.String(fileOption) == stdout {
		return errors.New("standard output belongs to the command; name a file with -o")
	}
	file, err := output.Profile(c.String(fileOption), os.Getpid())
	if err != nil {
		return err
	}
	library, err := launch.Library()
	if err != nil {
		return err
	}
	l, err := launch.New(library, settings)
	if err != nil {
		return err
	}
	result, err := l.Run(c.Args().Slice(), c.Duration("wait"))
	if err == nil {
		err = saveRun(l, file)
	}
	switch {
	case result.Survivors:
		tell("processes that the command started are still running; a JVM among them writes its profile to %s when it ends", l.Dir)
	case err == nil:
		_ = os.RemoveAll(l.Dir)
	case os.Remove(l.Dir) != nil:
		tell("the profile of each JVM is kept in %s", l.Dir)
	}
	switch {
	case result.Status == 0:
		return err
	case err == nil:
		return cli.Exit("", result.Status)
	}
	return cli.Exit(err, result.Status)
}

// agentOptions turns the flags into the agent's options, and checks them before anything runs.
func agentOptions(c *cli.Context) (settings []string, err error) {
	for _, o := range options.Table {
		if o.Name == fileOption || !c.IsSet(o.Name) {
			continue
		}
		if strings.Contains(c.String(o.Name), ",") {
			return nil, fmt.Errorf("bad --%s %q: a value cannot have a comma (%s)", o.Name, c.String(o.Name), o.Help)
		}
		settings = append(settings, o.Name+"="+c.String(o.Name))
	}
	_, err = options.Parse(strings.Join(settings, ","))
	return settings, err
}

func saveRun(l *launch.Launch, file *output.File) error {
	p, jvms, err := l.Profile()
	if err != nil {
		return err
	}
	if p == nil {
		return errors.New("no profile: the command started no JVM, or none that reached its exit")
	}
	if err := file.Write(p.Write); err != nil {
		return err
	}
	if jvms == 1 {
		tell("wrote %s", file.Path)
	} else {
		tell("wrote %s, merged from %d JVMs", file.Path, jvms)
	}
	return summarise(p)
}
