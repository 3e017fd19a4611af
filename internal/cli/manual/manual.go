// Package manual writes the CLI's manual page and its shells' completions, from its own table of commands.
package manual

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"
)

// The library's own page drops a command's arguments and the names of flags' values, and its
// scripts for bash and zsh run the command that is being completed.
//
//go:embed manual.tmpl
var templates string

// Page is the manual page, in roff.
func Page(app *cli.App) string { return render(app, "man") }

// Completion is a shell's script.
func Completion(app *cli.App, shell string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(shell))
	if !slices.Contains([]string{"bash", "zsh", "fish"}, name) {
		return "", fmt.Errorf("there is no completion for %q; use bash, zsh or fish", shell)
	}
	return render(app, name), nil
}

type command struct {
	Name, Usage, Arguments string
	Flags                  []flag
}

type flag struct {
	Names                 []string // with their dashes
	Value, Usage, Default string   // Value is "" for a switch
}

func render(app *cli.App, name string) string {
	var commands []command
	for _, c := range app.VisibleCommands() {
		if c.Name != "help" {
			commands = append(commands, command{c.Name, c.Usage, c.ArgsUsage, flagsOf(c)})
		}
	}
	functions := template.FuncMap{
		"join": strings.Join,
		"bare": func(name string) string { return strings.TrimLeft(name, "-") },
		"roff": strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", " ").Replace,
		"fish": strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace,
		"zsh":  strings.NewReplacer(`\`, `\\`, "'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace,
	}
	var text strings.Builder
	data := map[string]any{"Usage": app.Usage, "Commands": commands}
	if err := template.Must(template.New("").Funcs(functions).Parse(templates)).ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // only a mistake in the template can fail
	}
	return text.String()
}

func flagsOf(c *cli.Command) (flags []flag) {
	for _, visible := range c.VisibleFlags() {
		described, ok := visible.(cli.DocGenerationFlag)
		if !ok || visible == cli.HelpFlag {
			continue
		}
		f := flag{Usage: strings.ReplaceAll(described.GetUsage(), "`", "")}
		for _, name := range visible.Names() {
			f.Names = append(f.Names, strings.Repeat("-", min(len(name), 2))+name)
		}
		if described.TakesValue() {
			f.Value, f.Default = "VALUE", strings.Trim(described.GetDefaultText(), `"`)
			if parts := strings.Split(described.GetUsage(), "`"); len(parts) >= 3 {
				f.Value = parts[1]
			}
		}
		flags = append(flags, f)
	}
	return flags
}
