package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/manual"
	"jprof/internal/cli/target/library"
)

func agentCommand() *cli.Command {
	return &cli.Command{
		Name: "agent", Usage: "print the path of the agent's library, for -agentpath",
		Flags: []cli.Flag{switchFlag("api", "print the path of the Java API's jar instead"), outputFlag("standard output")},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("agent takes no argument; options follow the path: -agentpath:$(jprof agent)=events=alloc")
			}
			name := library.Agent
			if c.Bool("api") {
				name = library.API
			}
			path, err := library.Find(name)
			if err != nil {
				return err
			}
			return writeString(c, path+"\n")
		},
	}
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the script with which a shell completes commands and flags", ArgsUsage: "bash|zsh|fish",
		Flags: []cli.Flag{outputFlag("standard output")},
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return errors.New("completion takes one shell: bash, zsh or fish")
			}
			script, err := manual.Completion(c.App, c.Args().First())
			if err != nil {
				return err
			}
			return writeString(c, script)
		},
	}
}

func manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Usage: "print the manual page, for man -l -",
		Flags: []cli.Flag{outputFlag("standard output")},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("man takes no argument; jprof COMMAND --help describes one command")
			}
			return writeString(c, manual.Page(c.App))
		},
	}
}

func writeString(c *cli.Context, text string) error {
	return write(destination(c), func(w io.Writer) error {
		_, err := fmt.Fprint(w, text)
		return err
	})
}
