package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/push"
	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/output"
)

// runRotating has each JVM write its periods where the user wants them, and merges nothing.
func runRotating(c *cli.Context) error {
	settings, err := agentOptions(c)
	if err != nil {
		return err
	}
	pattern, err := patternForJVM(cmp.Or(c.String(fileOption), "./"))
	if err != nil {
		return err
	}
	probe, err := output.NewSeries(pattern, os.Getpid(), 0)
	if err != nil {
		return err
	}
	folder := filepath.Dir(probe.Path())
	l, err := launch.Into(pattern, settings, folder)
	if err != nil {
		return err
	}
	before := periodsIn(folder)
	result, err := l.Run(c.Args().Slice(), c.Duration("wait"))
	written := 0
	for name := range periodsIn(folder) {
		if !before[name] {
			written++
		}
	}
	if err == nil && written > 0 {
		tell("wrote %s to %s; every report takes several files, and adds them up", push.Count(written), folder)
	} else if err == nil && !result.Survivors {
		err = errNoJVM
	}
	err = explainRun(c, l, result, err)
	if result.Survivors {
		tell("processes that the command started are still running; a JVM among them goes on writing to %s", folder)
	} else {
		l.Folder.Remove()
	}
	return exitAs(result, err)
}

func periodsIn(folder string) map[string]bool {
	entries, _ := os.ReadDir(folder) // one that cannot be read can still be written to
	periods := map[string]bool{}
	for _, e := range entries {
		if output.IsPeriod(e.Name()) {
			periods[e.Name()] = true
		}
	}
	return periods
}

// runPushing sends the periods in the background, so a slow server does not delay the command.
func runPushing(c *cli.Context) error {
	if c.IsSet(fileOption) {
		return errors.New("--push keeps no file; to keep them, use run --rotate " + pushPeriod + " -o FOLDER, with jprof push FOLDER beside it")
	}
	settings, err := agentOptions(c, rotateOption+"="+pushPeriod)
	if err != nil {
		return err
	}
	pusher, err := newPusher(c, c.String("push"))
	if err != nil {
		return err
	}
	l, err := launch.New(settings)
	if err != nil {
		return err
	}
	folder, err := attach.OpenFolder(l.Folder.Path)
	var release func(string)
	if err == nil {
		release, err = pusher.AddFolder(folder, spool.Options{Remove: true})
	}
	if err != nil {
		l.Folder.Remove()
		return err
	}
	ending, end := context.WithCancel(c.Context)
	sent := make(chan error)
	go func() { sent <- pusher.Run(ending, c.Duration("wait")) }()
	l.Withheld = []string{protocol.TokenVariable}
	result, err := l.Run(c.Args().Slice(), c.Duration("wait"))
	if !result.Survivors {
		release("")
	}
	end()
	err = cmp.Or(err, <-sent)
	if pusher.Sent() > 0 {
		tell("sent %s", push.Count(pusher.Sent()))
	} else if err == nil && !result.Survivors {
		err = errNoJVM
	}
	err = explainRun(c, l, result, err)
	switch {
	case result.Survivors:
		tell("processes that the command started are still running; to send what a JVM among them records, use jprof push --delete --to URL %s", l.Folder.Path)
	case len(periodsIn(l.Folder.Path)) > 0:
		tell("what has not arrived is kept; send it with jprof push --once --delete --to URL %s", l.Folder.Path)
	default:
		l.Folder.Remove()
	}
	return exitAs(result, err)
}
