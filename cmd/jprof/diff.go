package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/diff"
	"jprof/internal/cli/report/flame"
)

const defaultDiffFile = "diff.html"

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "show what changed from one profile to another, beyond noise", ArgsUsage: "A B",
		Flags: reportFlags(byFlag(), rowsFlag("rows"),
			switchFlag("absolute", "compare the values as they are, for two runs of the same work; otherwise B is scaled to the methods that did not change"),
			&cli.StringFlag{Name: "fail-above", Usage: "exit with 1 if a row grew beyond its noise and by more than `PERCENT` of A's total"},
			&cli.StringFlag{Name: "drift", Usage: "by how many `POINTS` a share varies between runs anyway", DefaultText: "1 to 7, by the share of JIT and GC"},
			switchFlag("flame", "write a differential flame graph, to "+defaultDiffFile+" or -o; an -o that ends in .html implies it"),
			switchFlag("similarity", "print degree of overlap and hot-edge coverage, with A as the reference"),
		),
		Action: compare,
	}
}

func compare(c *cli.Context) (err error) {
	if c.NArg() != 2 {
		return errors.New("diff needs two profiles: jprof diff A B")
	}
	var sides [2]*model.Profile
	for i := range sides {
		if sides[i], err = readModel(c, c.Args().Get(i)); err != nil {
			return fmt.Errorf("%c: %w", 'A'+i, err)
		}
	}
	if c.Bool("similarity") {
		return similarity(c, sides[0], sides[1])
	}
	return changes(c, sides[0], sides[1])
}

func similarity(c *cli.Context, a, b *model.Profile) error {
	for _, flag := range []string{"by", "rows", "absolute", "fail-above", "drift", "flame"} {
		if c.IsSet(flag) {
			return fmt.Errorf("--%s does not apply to --similarity", flag)
		}
	}
	s, err := diff.Similar(a, b, diff.HotThreshold)
	if err != nil {
		return err
	}
	return writeReport(c, s)
}

func changes(c *cli.Context, a, b *model.Profile) error {
	by, err := grouping(c)
	if err != nil {
		return err
	}
	drift := diff.Drift(a, b)
	if c.IsSet("drift") {
		if drift, err = percent(c, "drift"); err != nil {
			return err
		}
	}
	d, err := diff.New(a, b, diff.Options{By: by, Drift: drift, Absolute: c.Bool("absolute")})
	if err != nil {
		return err
	}
	var verdict error
	if c.IsSet("fail-above") {
		limit, err := percent(c, "fail-above")
		if err != nil {
			return err
		}
		if err := d.Gate(limit); err != nil {
			verdict = cli.Exit(err, statusGate)
		}
	}
	if c.Bool("flame") || strings.EqualFold(filepath.Ext(destination(c)), ".html") {
		graph, err := flame.NewDiff(a, b, d.Scale, title(c.Args().Slice(), " → "))
		if err != nil {
			return err
		}
		return cmp.Or(writeFlame(c, graph, defaultDiffFile), verdict)
	}
	d.Rows, d.Omitted = report.First(d.Rows, int(c.Uint("rows")))
	return cmp.Or(writeReport(c, d), verdict)
}
