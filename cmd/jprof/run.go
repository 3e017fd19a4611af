package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/output"
)

var errNoJVM = errors.New("no profile: the command started no JVM, or none that lived for a second")

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "profile a command and every JVM that it starts", ArgsUsage: "-- COMMAND [ARGUMENT...]",
		Flags: append(append(withDefault(optionFlags(), rotateOption, "one file, or "+pushPeriod+" with --push"),
			&cli.DurationFlag{Name: "wait", Value: 5 * time.Second, Usage: "wait up to `DURATION` for processes that outlive the command, and for the server"},
			&cli.StringFlag{Name: "push", Usage: "send the profiles to the server at `URL` as they come, and write no file"},
		), serverFlags()...),
		Action: run,
	}
}

func run(c *cli.Context) error {
	switch {
	case !c.Args().Present():
		return errors.New("run needs a command: jprof run -- java -jar app.jar")
	case c.String(fileOption) == stdout:
		return errors.New("standard output belongs to the command; name a file with -o")
	case c.IsSet("push"):
		return runPushing(c)
	}
	if err := refuseFlags(c, serverFlags(), "needs --push"); err != nil {
		return err
	}
	if c.IsSet(rotateOption) {
		return runRotating(c)
	}
	settings, err := agentOptions(c)
	if err != nil {
		return err
	}
	file, err := output.Profile(c.String(fileOption), os.Getpid())
	if err != nil {
		return err
	}
	l, err := launch.New(settings, filepath.Dir(file.Path()))
	if err != nil {
		return err
	}
	result, err := l.Run(c.Args().Slice(), c.Duration("wait"))
	if err != nil {
		l.Folder.Remove()
		return exitAs(result, err)
	}
	saveErr := saveRun(l, file)
	err = explainRun(c, l, result, saveErr)
	switch {
	case result.Survivors:
		tell("processes that the command started are still running; a JVM among them writes its profile to %s when it ends", l.Folder.Path)
	case saveErr != nil && !errors.Is(saveErr, errNoJVM):
		tell("the profile of each JVM is kept in %s", l.Folder.Path)
	default:
		l.Folder.Remove()
	}
	return exitAs(result, err)
}

// explainRun looks for what has cost a JVM its profile, or has kept it from starting. The command's
// status may not show either.
func explainRun(c *cli.Context, l *launch.Launch, result launch.Result, err error) error {
	if err != nil && !errors.Is(err, errNoJVM) {
		return err
	}
	if full := l.Folder.CheckRoom(); full != nil && (c.IsSet("push") || !c.IsSet(rotateOption)) {
		return fmt.Errorf("%w; it filled up during the run, so what the JVMs recorded after that may be missing; set TMPDIR", full)
	}
	if err == nil && result.Status == 0 {
		return nil
	}
	return cmp.Or(launch.ArchiveConflict(c.Args().Slice()), err)
}

// exitAs passes the command's exit status on. Our own error sets the status only if the command succeeded.
func exitAs(result launch.Result, err error) error {
	switch {
	case result.Status == 0:
		return err
	case err == nil:
		return cli.Exit("", result.Status)
	}
	return cli.Exit(err, result.Status)
}

func saveRun(l *launch.Launch, file *output.File) error {
	p, jvms, err := l.Profile()
	if err != nil {
		return err
	}
	if p == nil {
		return errNoJVM
	}
	if err := file.Write(p.Write); err != nil {
		return err
	}
	if jvms == 1 {
		tell("wrote %s", file.Path())
	} else {
		tell("wrote %s, merged from %d JVMs", file.Path(), jvms)
	}
	return summarise(p)
}
