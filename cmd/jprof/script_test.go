package main

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/reporttest"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// built is what jvmtest has built. Its Main would remove that, but testscript's must be the one to exit.
var built string

type tidy struct{ *testing.M }

func (m tidy) Run() int {
	defer func() { _ = os.RemoveAll(built) }()
	return m.M.Run()
}

func TestMain(m *testing.M) {
	testscript.Main(tidy{m}, map[string]func(){"jprof": main})
}

func TestReports(t *testing.T) {
	jvmtest.Once(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/reports", UpdateScripts: *update, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"profile": writeProfile},
	})
}

// writeProfile is "profile TABLE FILE". It writes a profile as the agent does, from lines of the form
// "PERIODS | THREAD | THREAD KIND | FRAME;FRAME", in which Go's escapes hold.
func writeProfile(ts *testscript.TestScript, _ bool, args []string) {
	var stacks []reporttest.Stack
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		line, err := strconv.Unquote(`"` + strings.TrimSpace(line) + `"`)
		ts.Check(err)
		fields := strings.Split(line, " | ")
		periods, err := strconv.ParseInt(fields[0], 10, 64)
		ts.Check(err)
		stacks = append(stacks, reporttest.Stack{Periods: periods, Thread: fields[1], Kind: fields[2], Frames: strings.Split(fields[3], ";")})
	}
	f, err := os.Create(ts.MkAbs(args[1]))
	ts.Check(err)
	ts.Check(reporttest.Profile(stacks...).Write(f))
	ts.Check(f.Close())
}
