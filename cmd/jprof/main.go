// Command jprof profiles Java programs and reports on their profiles. Each command has a file here that
// holds only its flags and wiring.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/display"
)

// Exit statuses. As with diff(1), a failed --fail-above can be told from a command that could not run.
const (
	statusGate  = 1
	statusError = 2
)

// release is set by make. go install records the module's version instead.
var release string

func main() {
	build, _ := debug.ReadBuildInfo()
	app := &cli.App{
		Name:    "jprof",
		Version: cmp.Or(release, strings.TrimPrefix(build.Main.Version, "v")),
		Usage:   "profile Java programs, and read their profiles",
		Commands: []*cli.Command{
			runCommand(), attachCommand(), psCommand(), startCommand(), dumpCommand(), stopCommand(), statusCommand(),
			topCommand(), treeCommand(), listCommand(), gprofCommand(), flameCommand(), webCommand(),
			diffCommand(), mergeCommand(), convertCommand(), traceCommand(),
			eventsCommand(), statCommand(), pushCommand(), serveCommand(), agentCommand(), completionCommand(), manCommand(),
		},
		Action:                    unknownCommand,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		DisableSliceFlagSeparator: true,
	}
	for _, command := range app.Commands {
		command.HideHelpCommand, command.OnUsageError = true, usageError
	}
	err := app.Run(flagsFirst(app, os.Args))
	if err == nil {
		return
	}
	if err.Error() != "" {
		tell("%v", err)
	}
	if exit, ok := errors.AsType[cli.ExitCoder](err); ok {
		os.Exit(exit.ExitCode())
	}
	os.Exit(statusError)
}

// tell writes a line for the user, beside the command's output.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "jprof:", display.Escape(fmt.Sprintf(format, args...)))
}
