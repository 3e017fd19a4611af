package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"jprof/internal/diff"
	"jprof/internal/model"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "show what changed from one profile to another, beyond noise", ArgsUsage: "A B",
		Flags: reportFlags(byFlag(), rowsFlag(),
			&cli.StringFlag{Name: "fail-above", Usage: "exit with 1 if a share grew beyond its noise and by more than `PERCENT` of the total"},
			&cli.StringFlag{Name: "drift", Value: strconv.Itoa(diff.DefaultDrift), Usage: "how much a method's time varies between runs anyway, in `PERCENT`"},
			&cli.BoolFlag{Name: "similarity", Usage: "print degree of overlap and hot-edge coverage, with A as the reference", DisableDefaultText: true},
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
	for _, flag := range []string{"by", "rows", "fail-above", "drift", "flame"} {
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
	by, err := choice(c, "by", model.Groupings...)
	if err != nil {
		return err
	}
	drift, err := percent(c, "drift")
	if err != nil {
		return err
	}
	d, err := diff.New(a, b, by, drift)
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
	d.Limit(int(c.Uint("rows")))
	if err := writeReport(c, d); err != nil {
		return err
	}
	return verdict
}
