package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/calibrate"
	"jprof/internal/cli/counters/table"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/perfevent"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name: "events", Usage: "list the events that can be counted, and say why any cannot", ArgsUsage: "[PID] [NAME|PATTERN|COMPONENT...]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "jvm", Usage: "try the events on the JVM `" + targetUsage + "`, and list its own"},
			switchFlag("calibrate", "run small kernels with known counts, and say what each perf event really counts"),
			switchFlag("json", "write JSON"), outputFlag("standard output"),
		},
		Action: listEvents,
	}
}

func listEvents(c *cli.Context) error {
	names := counters.Split(c.Args().Slice())
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Trim(name, "0123456789") == "" }); i >= 0 && !c.IsSet("jvm") {
		_ = c.Set("jvm", names[i]) // a number is no event; the flag takes any text
		names = slices.Delete(names, i, i+1)
	}
	if c.Bool("calibrate") {
		if c.IsSet("jvm") {
			return errors.New("--calibrate runs kernels of its own, and takes no --jvm")
		}
		report, err := calibrate.Events(perfevent.Host(), names)
		if err != nil {
			return err
		}
		return writeReport(c, report)
	}
	pid, err := eventsJVM(c)
	if err != nil {
		return err
	}
	var all, chosen table.Events
	for _, group := range components.List(pid) {
		for _, e := range group.Events {
			all = append(all, table.NewEvent(group.Name, e))
		}
	}
	for _, name := range names {
		found, err := findEvents(all, name, cmp.Or(pid, os.Getpid()))
		if err != nil {
			return err
		}
		chosen = append(chosen, found...)
	}
	switch {
	case len(names) > 0:
		return writeReport(c, chosen)
	case c.Bool("json"):
		return writeReport(c, all)
	}
	return writeReport(c, all.FoldTracepoints())
}

func eventsJVM(c *cli.Context) (int, error) {
	if !c.IsSet("jvm") {
		return 0, nil
	}
	pid, err := attach.Find(c.String("jvm"))
	if err != nil {
		return 0, err
	}
	p, err := attach.Inspect(pid)
	if err != nil {
		return 0, fmt.Errorf("cannot look into %d: %w", pid, err)
	}
	return p.PID, nil
}

// findEvents takes a word for a listed event or group, else for an event that no list has, such as a
// raw code, else for part of a name.
func findEvents(all table.Events, word string, pid int) (table.Events, error) {
	where := func(keep func(table.Event) bool) table.Events {
		return slices.DeleteFunc(slices.Clone(all), func(e table.Event) bool { return !keep(e) })
	}
	group := strings.TrimSuffix(word, counters.Separator)
	found := where(func(e table.Event) bool { return counters.Match(word, e.Name) || strings.EqualFold(group, e.Group) })
	if len(found) > 0 {
		return found, nil
	}
	tried, err := components.Try(word, pid)
	for _, e := range tried {
		found = append(found, table.NewEvent(word, e))
	}
	if err != nil {
		found = where(func(e table.Event) bool { return counters.Match("*"+word+"*", e.Name) })
		if len(found) == 0 {
			return nil, err
		}
	}
	return found, nil
}
