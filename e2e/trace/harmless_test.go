package trace

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// every says which classes to take: a sample, or with JPROF_ACCURACY all of them.
func every(sample int) string {
	if os.Getenv("JPROF_ACCURACY") != "" {
		sample = 1
	}
	return strconv.Itoa(sample)
}

func jars(t *testing.T, pattern string) []string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(jvmtest.Root, "build/traced", pattern))
	jvmtest.Need(t, found != nil, "the jars that make traced fetches")
	return found
}

// Verify ends with an error at the first class that fails.
func verify(t *testing.T, options string, args ...string) {
	t.Helper()
	var modules []string
	if jvmtest.Use(t).Version > 8 && every(2) == "1" {
		modules = []string{"--add-modules=ALL-SYSTEM"}
	}
	process := jvmtest.Java{Options: everything + options, Before: modules, Args: append([]string{"-XX:+UnlockDiagnosticVMOptions", "-XX:+BytecodeVerificationLocal", "Verify"}, args...)}.Run(t)
	p, _ := process.Profile()
	r, reasons := results{t, p}, map[string]int{}
	for _, s := range jvmtest.StacksOf(p).Where(func(s jvmtest.Stack) bool { return s.Values[schema.SkippedMethods] > 0 }) {
		reasons[s.Sample.Label[schema.ReasonLabel][0]]++
	}
	t.Logf("%.0f classes linked, and %.0f lack another; skipped: %v", process.Truth("linked"), process.Truth("lacking"), reasons)
	for reason := range reasons {
		if !strings.Contains(reason, "limit of") && !strings.Contains(reason, "JIT") {
			t.Errorf("a method is skipped because %s", reason)
		}
	}
	if process.Truth("linked") < 100 || r.inexact() != "" || len(r.sums(schema.Calls)) == 0 {
		t.Errorf("too little was rewritten: %v\n%s", p.Comments, &process.Stderr)
	}
}

func TestJDKPassesTheVerifier(t *testing.T) {
	use(t)
	if every(2) == "1" {
		verify(t, ",include=*", "1")
		return
	}
	// Probes in the code that lists and loads the classes would take most of the time.
	verify(t, ",include=Verify+javax+com.sun+java.awt+java.text+java.time+java.math+java.util.concurrent.locks+sun.security+sun.awt", "80")
}

func TestJarsPassTheVerifier(t *testing.T) {
	use(t)
	verify(t, "", append([]string{every(12)}, jars(t, "*.jar")...)...)
}

func TestJavacWritesTheSameClasses(t *testing.T) {
	jdk := use(t)
	source, _ := filepath.Abs("testdata/Known.java")
	compile := func(java jvmtest.Java) (*jvmtest.Process, map[string]string) {
		out, files := t.TempDir(), map[string]string{}
		java.Args = []string{"-cp", filepath.Join(jdk.Home, "lib/tools.jar"), "-XX:TieredStopAtLevel=" + map[bool]string{true: "4", false: "1"}[every(2) == "1"],
			"com.sun.tools.javac.Main", "-d", out, source}
		process := java.Run(t)
		names, _ := fs.Glob(os.DirFS(out), "*.class")
		for _, name := range names {
			data, _ := os.ReadFile(filepath.Join(out, name))
			files[name] = string(data)
		}
		return process, files
	}
	_, want := compile(jvmtest.Java{NoAgent: true})
	process, got := compile(jvmtest.Java{Options: everything + ",include=com.sun.tools.javac.*"})
	if !maps.Equal(got, want) || len(want) == 0 || process.Stacks().Sum(schema.Dependences) == 0 {
		t.Errorf("traced javac wrote %v\n%s", slices.Sorted(maps.Keys(got)), &process.Stderr)
	}
}

func TestH2GivesTheSameAnswers(t *testing.T) {
	jdk := use(t)
	jdk.Since(t, 25)
	args := []string{"-cp", jdk.Built + ":" + jars(t, "h2-*")[0], "Queries"}
	want := jvmtest.Java{NoAgent: true, Args: args}.Run(t).Stdout.String()
	if process, r := traced(t, everything, args...); process.Stdout.String() != want || len(r.sums(schema.Calls)) < 1000 {
		t.Errorf("traced:\n%suntraced:\n%s", &process.Stdout, want)
	}
}

func TestOverflowsOfStackAndHeap(t *testing.T) {
	use(t)
	process, r := traced(t, everything, "-Xmx16m", "-Xss512k", "Hard", "errors")
	touched(r, 1)
	if process.Stdout.String() != "overflow\nfull\n" || !strings.Contains(r.inexact(), "stack overflowed") {
		t.Errorf("%s%v", &process.Stdout, r.Comments)
	}
}

func TestStalledModulesEndTheTracing(t *testing.T) {
	use(t).Since(t, 25)
	process := jvmtest.Java{Options: "trace=values", Hook: "trace-stall", Args: []string{"Hard", "flood"}}.Run(t)
	p, _ := process.Profile()
	if r := (results{t, p}); process.Stdout.String() != "done\n" || !strings.Contains(r.inexact(), "waited") {
		t.Errorf("%s%s%v", &process.Stdout, &process.Stderr, p.Comments)
	}
}

func TestDumpIsExactAndAttachIsRefused(t *testing.T) {
	use(t).Since(t, 25)
	input := filepath.Join(t.TempDir(), "input")
	command(t, "mkfifo", input)
	pipe, err := os.OpenFile(input, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()
	process := jvmtest.Java{Options: "trace=calls+lazy", Shell: "exec <'" + input + "'", Args: []string{"Hard", "wait"}}.Start(t)
	cli, pid, file := filepath.Join(jvmtest.Root, "build/bin/jprof"), strconv.Itoa(process.Cmd.Process.Pid), filepath.Join(t.TempDir(), "dump.pb.gz")
	for round, verb := range []string{"dump", "stop"} {
		process.Await("round " + strconv.Itoa(round+1))
		command(t, cli, verb, pid, "-o", file)
		p, _ := jvmtest.Read(t, file)
		touched(results{t, p}, int64(10*round+10))
		if round == 0 {
			_, _ = pipe.WriteString("\n")
		}
	}
	if said, err := exec.Command(cli, "start", pid, "--trace", "calls").CombinedOutput(); err == nil || !strings.Contains(string(said), "jprof run --trace") {
		t.Errorf("jprof start: %v: %s", err, said)
	}
	_, _ = pipe.WriteString("\n")
	if process.Wait() != 0 {
		t.Errorf("%s", &process.Stderr)
	}
}
