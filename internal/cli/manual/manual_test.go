package manual

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

var app = &cli.App{Name: "jprof", Usage: "profile", Commands: []*cli.Command{
	{Name: "stat", Usage: ".counts a user's [events]: all", ArgsUsage: "-- COMMAND", Flags: []cli.Flag{
		&cli.StringFlag{Name: "events", Aliases: []string{"e"}, Value: "cycles", Usage: "count `LIST`, or \\n"},
		&cli.BoolFlag{Name: "csv", Usage: "write CSV"},
	}},
	{Name: "stop", Usage: "stop"},
	{Name: "secret", Hidden: true},
}}

func TestPage(t *testing.T) {
	want := `.SS jprof stat \-\- COMMAND
\&.counts a user\(aqs [events]: all
.TP
\fB\-\-events, \-e\fR \fILIST\fR
\&count LIST, or \en (default: cycles)
.TP
\fB\-\-csv\fR
\&write CSV
.SS jprof stop
\&stop
.SH `
	if page := Page(app); !strings.Contains(page, want) {
		t.Errorf("got\n%s", page)
	}
}

func TestCompletion(t *testing.T) {
	const bash = `COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _jprof; echo "${COMPREPLY[*]}"`
	for _, c := range []struct{ shell, script, typed, want string }{
		{"bash", bash, "jprof s", "stat stop"},
		{"bash", bash, "jprof stat 12 --", "--events --csv --help"},
		{"bash", bash, "jprof stat -- java --", ""},
		{"bash", bash, "jprof stat -- mapfil", "mapfile"},
		{"fish", `complete -C "$argv --c" | cut -f1`, "jprof stat", "--csv"},
		{"zsh", `_describe() { print -r -- $names[1] }; words=("$@"); CURRENT=$#; _jprof`, "jprof s", `stat:.counts a user's \[events\]\: all`},
	} {
		t.Run(c.shell+" "+c.typed, func(t *testing.T) {
			if _, err := exec.LookPath(c.shell); err != nil {
				t.Skip(err)
			}
			script, err := Completion(app, " "+strings.ToUpper(c.shell))
			if err != nil {
				t.Fatal(err)
			}
			arguments := []string{"-c", script + c.script}
			if c.shell != "fish" {
				arguments = append(arguments, c.shell)
			}
			out, err := exec.Command(c.shell, append(arguments, strings.Fields(c.typed)...)...).Output()
			if got := strings.TrimSpace(string(out)); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}
