package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

func startCommand() *cli.Command {
	return &cli.Command{
		Name: "start", Usage: "begin a recording that a running JVM keeps by itself", ArgsUsage: targetUsage,
		Flags:  withDefault(withDefault(optionFlags(), fileOption, "a private file, until jprof stop"), durationOption, "until jprof stop"),
		Action: start,
	}
}

func start(c *cli.Context) error {
	settings, err := agentOptions(c)
	if err != nil {
		return err
	}
	addFile := func(p *attach.Process) (err error) {
		file := c.String(fileOption)
		switch {
		case file == "":
			return nil
		case file == stdout:
			return errors.New("the JVM writes this file; for standard output, use jprof stop -o -")
		case p.SharesFiles():
			file, err = patternForJVM(file)
		default:
			err = checkCommas(file)
		}
		if err != nil {
			return fmt.Errorf("%w; give -o to jprof stop instead", err)
		}
		settings = append(settings, fileOption+"="+file)
		return nil
	}
	return onTarget(c, loadAgent, addFile, func(ctx context.Context, agent *attach.Agent) error {
		reply, err := agent.Ask(ctx, control.Start, strings.Join(settings, ","))
		if err != nil && strings.HasPrefix(err.Error(), "cannot write") {
			return fmt.Errorf("%w; the JVM writes this file, as its own user and in its own file system, so give -o to jprof stop instead", err)
		} else if err != nil {
			return err
		}
		place := reply.Status.File
		if output.IsPeriod(place) {
			place = "a file for each period in " + filepath.Dir(place)
		}
		tell("recording %d (%s) to %s; end it with jprof stop %[1]d", agent.PID, agent.Command()[0], whereIs(agent.Process, place))
		tellEach(reply.Status.Missing)
		return nil
	})
}

// patternForJVM makes a pattern absolute, because the JVM may have another working folder.
func patternForJVM(pattern string) (string, error) {
	if info, err := os.Stat(pattern); err == nil && info.IsDir() && !strings.HasSuffix(pattern, "/") {
		pattern += "/"
	}
	if !filepath.IsAbs(pattern) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		pattern = strings.ReplaceAll(here, "%", "%%") + "/" + pattern
	}
	return pattern, checkCommas(pattern)
}

func checkCommas(path string) error {
	if strings.Contains(path, ",") {
		return fmt.Errorf("the agent cannot write to %s, because the path has a comma", path)
	}
	return nil
}

// whereIs describes a path of the JVM's.
func whereIs(p *attach.Process, path string) string {
	if p.SharesFiles() {
		return path
	}
	return path + " in the JVM's own file system"
}
