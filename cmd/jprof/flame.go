package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/flame"
)

const defaultFlameFile = "flame.html"

func flameCommand() *cli.Command {
	return &cli.Command{
		Name: "flame", Usage: "write a flame graph as one HTML file", ArgsUsage: "[FILE...]",
		Flags: selectionFlags(unfoldFlag(), switchFlag("json", "write the graph's data to standard output or -o"), outputFlag(defaultFlameFile)),
		Action: func(c *cli.Context) error {
			m, err := readModel(c, c.Args().Slice()...)
			if err != nil {
				return err
			}
			graph, err := flame.New(m, title(inputs(c.Args().Slice()), ", "))
			if err != nil {
				return err
			}
			return writeFlame(c, graph, defaultFlameFile)
		},
	}
}

// title leaves out the folders, because pages get passed around.
func title(files []string, separator string) string {
	var names []string
	for _, file := range files {
		names = append(names, filepath.Base(file))
	}
	return strings.Join(names, separator)
}

func writeFlame(c *cli.Context, graph *flame.Graph, defaultFile string) error {
	if c.Bool("json") {
		return writeJSON(c, graph)
	}
	path := cmp.Or(c.String("output"), defaultFile)
	if err := write(path, graph.WriteHTML); err != nil {
		return err
	}
	if path != stdout {
		tell("wrote %s", path)
	}
	return nil
}
