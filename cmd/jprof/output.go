package main

import (
	"cmp"
	"encoding/json"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/report/display"
	"jprof/internal/shared/output"
)

const stdout = "-"

func outputFlag(defaultText string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, or to standard output for -", DefaultText: defaultText}
}

// destination is where a command's output goes.
func destination(c *cli.Context) string { return cmp.Or(c.String("output"), stdout) }

func write(path string, fill func(io.Writer) error) error {
	if path == stdout {
		return fill(os.Stdout)
	}
	f, err := output.New(path)
	if err != nil {
		return err
	}
	return f.Write(fill)
}

// textReport is also its own JSON form.
type textReport interface{ Text(*display.Screen) }

func writeReport(c *cli.Context, r textReport) error {
	if c.Bool("json") {
		return writeJSON(c, r)
	}
	return write(destination(c), func(w io.Writer) error { return writeText(w, r) })
}

func writeText(w io.Writer, r textReport) error {
	screen := display.New(w)
	r.Text(screen)
	return screen.Flush()
}

func writeJSON(c *cli.Context, value any) error {
	return write(destination(c), func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}
