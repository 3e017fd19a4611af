package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags before its arguments, where the parser looks for them. What
// follows the first argument of run belongs to the program that it runs.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || args[1] == "run" || app.Command(args[1]) == nil {
		return args
	}
	command, flags, others := app.Command(args[1]), slices.Clone(args[:2]), []string{"--"}
	for i := 2; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, others, args[i+1:])
		case arg == "-h" || arg == "--help":
			return append(flags[:2], arg) // alone, or the parser takes an argument for a help topic
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			others = append(others, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // last, for the parser to say that its value is missing
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	return append(flags, others...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(f cli.Flag) bool {
		_, isSwitch := f.(*cli.BoolFlag)
		return !isSwitch && slices.Contains(f.Names(), name)
	})
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	var names []string
	for _, command := range c.App.VisibleCommands() {
		names = append(names, command.Name)
	}
	return fmt.Errorf("unknown command %q; the commands are %s", c.Args().First(), strings.Join(names, ", "))
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// choice reads a flag that takes one of a few words.
func choice[T ~string](c *cli.Context, flag string, words ...T) (T, error) {
	word := T(strings.ToLower(strings.TrimSpace(c.String(flag))))
	if !slices.Contains(words, word) {
		return "", fmt.Errorf("bad --%s %q: use one of %s", flag, c.String(flag), strings.Trim(fmt.Sprint(words), "[]"))
	}
	return word, nil
}

// percent reads a flag that takes a percentage, with or without its sign.
func percent(c *cli.Context, flag string) (float64, error) {
	v, err := strconv.ParseFloat(strings.Trim(c.String(flag), " %"), 64)
	if err != nil || math.IsNaN(v) || v < 0 || v > 100 {
		return 0, fmt.Errorf("bad --%s %q: use a percentage from 0 to 100, such as 2.5", flag, c.String(flag))
	}
	return v, nil
}
