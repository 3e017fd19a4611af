// Package trace tests exact tracing on real JVMs, against programs whose answers are known.
package trace

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/options"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

var everything = "trace=" + strings.Join(options.TraceModules, "+")

var compiled sync.Once

// use adds this package's programs to the class path.
func use(t *testing.T) *jvmtest.JDK {
	t.Helper()
	t.Parallel()
	jdk := jvmtest.Use(t)
	compiled.Do(func() {
		sources, _ := filepath.Glob("testdata/*.java")
		generated := filepath.Join(jdk.Built, "Large.java")
		if err := os.WriteFile(generated, []byte(largeSource()), 0o666); err != nil {
			t.Fatal(err)
		}
		command(t, jdk.Tool("javac"), append(sources, generated, "-nowarn", "-d", jdk.Built)...)
	})
	return jdk
}

func command(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

// traced runs a program, which must leave the agent and the JVM with nothing to say.
func traced(t *testing.T, options string, args ...string) (*jvmtest.Process, results) {
	t.Helper()
	process := jvmtest.Java{Options: options, Args: args}.Run(t)
	if said := process.Stderr.String(); said != "" {
		t.Errorf("on standard error: %s", said)
	}
	p, _ := process.Profile()
	return process, results{t, p}
}

type results struct {
	*testing.T
	*profile.Profile
}

// sums adds up a sample type by the methods of each stack, leaf first, and the values of some labels.
func (r results) sums(sampleType string, labels ...string) map[string]int64 {
	sums := map[string]int64{}
	for _, s := range jvmtest.StacksOf(r.Profile) {
		slices.Reverse(s.Functions)
		for _, key := range labels {
			s.Functions = append(s.Functions, s.Sample.Label[key]...)
		}
		if v := s.Values[sampleType]; v != 0 {
			sums[strings.ReplaceAll(strings.Join(s.Functions, " "), "Known.", "")] += int64(v)
		}
	}
	return sums
}

// has checks the sums that begin with each of the wanted ones' first words: there must be no others.
func (r results) has(sampleType string, want map[string]int64, labels ...string) {
	r.Helper()
	leaves := map[string]bool{}
	for key := range want {
		leaves[strings.Fields(key)[0]] = true
	}
	got := r.sums(sampleType, labels...)
	maps.DeleteFunc(got, func(key string, _ int64) bool { return !leaves[strings.Fields(key)[0]] })
	maps.DeleteFunc(want, func(_ string, n int64) bool { return n == 0 })
	if !maps.Equal(got, want) {
		r.Errorf("%s:\n got %v\nwant %v", sampleType, got, want)
	}
}

func (r results) inexact() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.Comments), func(c string) bool { return !strings.HasPrefix(c, schema.InexactComment) }), "\n")
}

// largeSource has a method that probes would make too long, and one whose loop they make too wide for a goto.
func largeSource() string {
	return fmt.Sprintf(`public class Large {
		static class Box { int value; }
		static Box kept, apart;
		static Box[] table = new Box[1];
		static int a, b;
		static void tooLong() { if (kept.value + table[0].value == 0) b = 0; %s }
		static void wide() { for (int i = 0; ; i++) { if (i == 3) return; %s } }
		static Box forKept() { return new Box(); }
		static Box forTable() { return new Box(); }
		static Box forApart() { return new Box(); }
		static void count() { for (int i = 0; i < 3; i++) { b++; tooLong(); } }
		public static void main(String[] args) {
			kept = forKept(); table[0] = forTable(); apart = forApart();
			count(); wide();
			System.out.println(a);
		}
	}`, strings.Repeat("a++;", 6000), strings.Repeat("a++;", 1000))
}
