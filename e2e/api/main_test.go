// Package api tests the Java API, its component of jprof stat, and sampling on perf events, on real JVMs.
package api

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

func use(t *testing.T) *jvmtest.JDK {
	t.Helper()
	t.Parallel()
	return jvmtest.Use(t)
}

var (
	compile    sync.Once
	errCompile error
)

// classPath compiles the API's programs, once, beside a copy of its jar that any user can read.
func classPath(t *testing.T) string {
	t.Helper()
	jdk := jvmtest.Use(t)
	jar := filepath.Join(jdk.Built, "jprof-api.jar")
	path := jdk.Built + ":" + jar
	compile.Do(func() {
		programs, _ := filepath.Glob(filepath.Join(jvmtest.Root, "testdata", "api", "*.java"))
		for _, command := range [][]string{
			{"install", "-m", "644", filepath.Join(jvmtest.Root, "build", "lib", "jprof-api.jar"), jar},
			append([]string{jdk.Tool("javac"), "-J-XX:TieredStopAtLevel=1", "-cp", path, "-d", jdk.Built}, programs...),
		} {
			if said, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
				errCompile = fmt.Errorf("%w\n%s", err, said)
			}
		}
	})
	if errCompile != nil {
		t.Fatal(errCompile)
	}
	return path
}

func withAPI(t *testing.T, args ...string) []string {
	t.Helper()
	return append([]string{"-cp", classPath(t)}, args...)
}

func forThreadKinds(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	t.Parallel()
	for kind, since := range map[string]int{"platform": 8, "virtual": 21} {
		t.Run(kind, func(t *testing.T) {
			use(t).Since(t, since)
			test(t, kind)
		})
	}
}

// jprof finds its agent beside it, which the copy in JDK.Built does not.
func jprof(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(jvmtest.Root, "build", "bin", "jprof"), args...)
}

func output(t *testing.T, c *exec.Cmd) string {
	t.Helper()
	said, err := c.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", c.Args, err, said)
	}
	return string(said)
}

func labelled(stacks jvmtest.Stacks, key, value string) jvmtest.Stacks {
	return stacks.Where(func(s jvmtest.Stack) bool { return s.Sample.HasLabel(key, value) })
}

func checkClose(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	t.Logf("%s: %.5g, and truly %.5g; it may be off by %.5g", what, got, want, within)
	if !(math.Abs(got-want) <= within) {
		t.Fail()
	}
}
