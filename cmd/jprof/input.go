package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/urfave/cli/v2"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
)

// selectionFlags adds the flags of every command that reads profiles to its own.
func selectionFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{Name: "type", Usage: "the sample type `NAME`, such as cpu or samples", DefaultText: "the profile's"},
		&cli.StringSliceFlag{Name: "focus", Usage: "keep only stacks with a method that matches `PATTERN`"},
		&cli.StringSliceFlag{Name: "ignore", Usage: "drop stacks with a method that matches `PATTERN`"},
		&cli.StringSliceFlag{Name: "thread", Usage: "keep only threads whose name matches `PATTERN`"},
		&cli.StringSliceFlag{Name: "label", Usage: "keep only samples with the label `KEY=PATTERN`, such as thread_kind=gc"},
	)
}

// reportFlags adds the flags of every report to its own.
func reportFlags(own ...cli.Flag) []cli.Flag {
	return append(selectionFlags(own...), unfoldFlag(), switchFlag("json", "write JSON"), outputFlag("standard output"))
}

func unfoldFlag() cli.Flag {
	return switchFlag("unfold", "show idle threads, and the JDK's frames of a wait, as they were recorded")
}

func byFlag() cli.Flag {
	return &cli.StringFlag{Name: "by", Value: string(model.ByMethod), Usage: "group by `WHAT`: method, line, class, package, thread, or label:KEY"}
}

// grouping reads --by.
func grouping(c *cli.Context) (model.By, error) {
	word, key, _ := strings.Cut(strings.Replace(c.String("by"), "label=", "label:", 1), ":")
	if key = strings.TrimSpace(key); key != "" && strings.EqualFold(strings.TrimSpace(word), "label") {
		return model.ByLabel(key), nil
	}
	by, err := choice(c, "by", model.Groupings...)
	if err != nil {
		return by, fmt.Errorf("%w, or label:KEY for the values of a label", err)
	}
	return by, nil
}

func rowsFlag(what string) cli.Flag {
	return &cli.UintFlag{Name: "rows", Aliases: []string{"n"}, Value: 20, Usage: "show `COUNT` " + what + ", or all for 0"}
}

func selection(c *cli.Context) (s model.Selection, err error) {
	s.Type, s.Unfolded = c.String("type"), c.Bool("unfold")
	if s.Focus, err = anyPattern("--focus", c.StringSlice("focus")...); err != nil {
		return s, err
	}
	if s.Ignore, err = anyPattern("--ignore", c.StringSlice("ignore")...); err != nil {
		return s, err
	}
	threads, err := anyPattern("--thread", c.StringSlice("thread")...)
	if err != nil {
		return s, err
	}
	if threads != nil {
		s.Labels = append(s.Labels, model.Label{Key: schema.ThreadLabel, Value: threads})
	}
	for _, label := range c.StringSlice("label") {
		key, pattern, ok := strings.Cut(label, "=")
		if !ok {
			return s, fmt.Errorf("bad --label %q: use KEY=PATTERN", label)
		}
		value, err := anyPattern("--label", pattern)
		if err != nil {
			return s, err
		}
		// A label's value is often a number, and pid=12 does not mean 123.
		whole, err := regexp.Compile("^(?:" + value.String() + ")$")
		if err != nil {
			return s, fmt.Errorf("bad --label %q: %w", label, err)
		}
		s.Labels = append(s.Labels, model.Label{Key: strings.TrimSpace(key), Value: whole})
	}
	return s, nil
}

// anyPattern matches what any of the patterns does. It is nil for none.
func anyPattern(flag string, patterns ...string) (*regexp.Regexp, error) {
	var parts []string
	for _, text := range patterns {
		pattern, err := model.Pattern(text)
		if err != nil {
			return nil, fmt.Errorf("bad %s %q: %w", flag, text, err)
		}
		parts = append(parts, "(?:"+pattern.String()+")")
	}
	if parts == nil {
		return nil, nil
	}
	return regexp.Compile(strings.Join(parts, "|"))
}

// inputs are the named files, or else a piped standard input, or else the default profile.
func inputs(files []string) []string {
	if len(files) > 0 {
		return files
	}
	if info, err := os.Stdin.Stat(); err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0) {
		return []string{load.Stdin}
	}
	return []string{options.DefaultFile}
}

func readInputs(c *cli.Context, files []string) (*profile.Profile, model.Selection, error) {
	s, err := selection(c)
	if err != nil {
		return nil, s, err
	}
	p, err := load.Files(inputs(files)...)
	return p, s, err
}

// readProfile reads the selected samples as pprof.
func readProfile(c *cli.Context) (*profile.Profile, error) {
	p, s, err := readInputs(c, c.Args().Slice())
	if err != nil {
		return nil, err
	}
	return p, s.Apply(p)
}

// readModel reads the selected samples for a report.
func readModel(c *cli.Context, files ...string) (*model.Profile, error) {
	if err := protectInputs(c, files); err != nil {
		return nil, err
	}
	p, s, err := readInputs(c, files)
	if err != nil {
		return nil, err
	}
	m, err := model.New(p, s)
	if by, bad := grouping(c); err == nil && bad == nil {
		err = m.CheckGrouping(by)
	}
	return m, err
}

// protectInputs keeps a report from overwriting its own input.
func protectInputs(c *cli.Context, files []string) error {
	if out, err := os.Stat(c.String("output")); err == nil && out.Mode().IsRegular() {
		for _, file := range inputs(files) {
			if in, err := os.Stat(file); err == nil && os.SameFile(in, out) {
				return fmt.Errorf("-o would replace the profile %s; name another file", file)
			}
		}
	}
	return nil
}
