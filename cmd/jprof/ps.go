package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/display"
	"jprof/internal/cli/target/attach"
)

func psCommand() *cli.Command {
	return &cli.Command{
		Name: "ps", Usage: "list the JVMs that this user can profile",
		Flags:  []cli.Flag{switchFlag("json", "write JSON"), outputFlag("standard output")},
		Action: ps,
	}
}

func ps(c *cli.Context) error {
	if c.Args().Present() {
		return errors.New("ps takes no argument; jprof status describes one JVM")
	}
	processes, err := attach.List()
	if err != nil {
		return err
	}
	jvms := jvmList{}
	for _, p := range processes {
		j := jvm{PID: p.PID, User: strconv.Itoa(p.UID), Version: p.Version(), Loaded: p.HasAgent(), Command: p.Command()}
		if u, err := user.LookupId(j.User); err == nil {
			j.User = u.Username
		}
		if err := p.Obstacle(); err != nil {
			j.Obstacle = err.Error()
		}
		jvms = append(jvms, j)
	}
	return writeReport(c, jvms)
}

type jvm struct {
	PID      int      `json:"pid"`
	User     string   `json:"user"`
	Version  string   `json:"jdk"`
	Loaded   bool     `json:"agent_loaded"`
	Command  []string `json:"command"`
	Obstacle string   `json:"obstacle,omitempty"`
}

type jvmList []jvm

func (l jvmList) Text(out *display.Screen) {
	if len(l) == 0 {
		out.Prose(display.Plain, "No JVM is running that this user can profile. Root can profile those of all users.")
		return
	}
	const columns = "%7v  %-10s %-12.12s %-7s"
	out.Code(display.Bold, fmt.Sprintf(columns, "pid", "user", "jdk", "agent"), "command")
	for _, j := range l {
		agent := "-"
		if j.Loaded {
			agent = "loaded"
		}
		out.Code(display.Plain, fmt.Sprintf(columns, j.PID, display.Escape(j.User), display.Escape(cmp.Or(j.Version, "?")), agent), strings.Join(j.Command, " "))
		if j.Obstacle != "" {
			out.Prose(display.Yellow, "%9scannot attach: %s", "", j.Obstacle)
		}
	}
}
