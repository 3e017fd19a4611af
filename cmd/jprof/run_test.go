package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"jprof/internal/cli/report"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/reporttest"
)

func use(t *testing.T) *jvmtest.JDK {
	jdk := jvmtest.Use(t)
	built = jdk.Built
	return jdk
}

// install puts the agent where the jprof of the tests looks for it, and the JDK on a script's PATH.
func install(t *testing.T, script string) testscript.Params {
	jdk := use(t)
	jprof, err := exec.LookPath("jprof")
	lib := filepath.Join(filepath.Dir(jprof), "../lib")
	if err == nil {
		err = os.Symlink(jdk.Built, lib)
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		t.Fatal(err)
	}
	return testscript.Params{
		Files: []string{"testdata/run/" + script + ".txtar"}, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("JAVA_HOME", jdk.Home)
			env.Setenv("PATH", filepath.Join(jdk.Home, "bin")+":"+env.Getenv("PATH"))
			return os.Chmod(filepath.Dir(env.WorkDir), 0o755) // root passes over a TMPDIR that other users cannot reach
		},
	}
}

func TestRunErrors(t *testing.T) { testscript.Run(t, install(t, "errors")) }

func TestRunJava(t *testing.T) { testscript.Run(t, install(t, "java")) }

func TestRunGradle(t *testing.T) {
	jvmtest.Once(t)
	use(t).Since(t, 17) // as Gradle does
	reporttest.Need(t, "gradle")
	testscript.Run(t, install(t, "gradle"))
}

func TestTopOfARealProfileEqualsPprof(t *testing.T) {
	jvmtest.Once(t)
	use(t)
	p := jvmtest.Java{Options: "interval=1ms", Args: []string{"Grow", "100"}}.Run(t)
	path := filepath.Join(p.Dir, "profile.pb.gz")
	out, err := exec.Command("jprof", "top", "--json", "-n", "0", path).Output()
	var top report.Top
	if err := errors.Join(err, json.Unmarshal(out, &top)); err != nil {
		t.Fatal(err)
	}
	reporttest.EqualsPprof(t, &top, "-unit=ns", path)
}
