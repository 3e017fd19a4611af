package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/collapsed"
	"jprof/internal/cli/profile/speedscope"
)

const (
	collapsedFormat  = "collapsed"
	pprofFormat      = "pprof"
	speedscopeFormat = "speedscope"
)

var formatOfExtension = map[string]string{
	"": collapsedFormat, ".collapsed": collapsedFormat, ".folded": collapsedFormat, ".txt": collapsedFormat,
	".gz": pprofFormat, ".pb": pprofFormat, ".pprof": pprofFormat, ".prof": pprofFormat,
	".json": speedscopeFormat, ".speedscope": speedscopeFormat,
}

func convertCommand() *cli.Command {
	return &cli.Command{
		Name: "convert", Usage: "convert between pprof and collapsed stacks, or to speedscope", ArgsUsage: "[FILE...]",
		Flags: selectionFlags(
			&cli.StringFlag{Name: "to", Usage: "write `FORMAT`: collapsed, pprof or speedscope", DefaultText: "by the name given to -o, or collapsed"},
			outputFlag("standard output"),
		),
		Action: convert,
	}
}

func convert(c *cli.Context) error {
	format, err := targetFormat(c)
	if err != nil {
		return err
	}
	if format == pprofFormat {
		if err := protectInputs(c, c.Args().Slice()); err != nil {
			return err
		}
		return merge(c)
	}
	m, err := readModel(c, c.Args().Slice()...)
	if err != nil {
		return err
	}
	if format == speedscopeFormat {
		return write(destination(c), func(w io.Writer) error { return speedscope.Write(w, m) })
	}
	if t := m.Type(); t.Unit != "count" {
		tell("the counts are %s in %s; --type chooses another sample type", t.Name, t.Unit)
	}
	return write(destination(c), func(w io.Writer) error { return collapsed.Write(w, m) })
}

func targetFormat(c *cli.Context) (string, error) {
	if c.IsSet("to") {
		return choice(c, "to", collapsedFormat, pprofFormat, speedscopeFormat)
	}
	if format, ok := formatOfExtension[strings.ToLower(filepath.Ext(destination(c)))]; ok {
		return format, nil
	}
	return "", fmt.Errorf("the name %s tells no format; add --to collapsed, pprof or speedscope", destination(c))
}
