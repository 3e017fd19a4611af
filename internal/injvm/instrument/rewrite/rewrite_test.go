package rewrite

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/seeded"
)

var classes [][]byte

func seeds(t testing.TB) [][]byte {
	if classes != nil {
		return classes
	}
	folder, javac := t.TempDir(), "javac"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		javac = filepath.Join(home, "bin", javac)
	}
	sources, _ := filepath.Glob(filepath.Join(jvmtest.Root, "e2e/trace/testdata/[HK]*.java"))
	if said, err := exec.Command(javac, append(sources, "-g", "-d", folder)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.class"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		classes = append(classes, data)
	}
	return classes
}

// rewriteAny holds for any bytes: a class is written back as it was read, and what has probes can be read again.
func rewriteAny(t interface{ Fatalf(string, ...any) }, data []byte) {
	if c, err := classfile.Parse(data); err == nil && !slices.Equal(c.Bytes(), data) {
		t.Fatalf("an unchanged class has other bytes")
	}
	for _, needs := range []trace.Needs{{Events: trace.Events(trace.Call)}, {Events: ^trace.Kinds(0), Fields: trace.AllObjects}} {
		r := Rewriter{Program: trace.NewProgram(), Needs: needs, Forwards: func(int) {}}
		if out := r.Rewrite("", data, false); out != nil {
			if _, err := classfile.Parse(out); err != nil {
				t.Fatalf("the rewritten class: %v", err)
			}
		}
	}
}

func FuzzRewrite(f *testing.F) {
	for _, data := range seeds(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { rewriteAny(t, data) })
}

func TestDamagedClasses(t *testing.T) {
	seeds(t)
	seeded.Check(t, func(t *rapid.T) {
		class := rapid.SampledFrom(classes).Draw(t, "class")
		for range 20 {
			data := slices.Clone(class)
			data[len(data)-1-rapid.IntRange(0, len(data)-1).Draw(t, "from the end")] = rapid.Byte().Draw(t, "byte")
			rewriteAny(t, data)
		}
	})
}

func TestFilter(t *testing.T) {
	named := NewFilter([]string{"com.example.*", "org.Main", "net.pkg", "java.lang.*"})
	for class, want := range map[string][2]bool{
		"com/example/a/B": {true, true}, "com/examples/B": {true, false}, "org/Main$1": {true, true}, "org/Maine": {true, false},
		"net/pkg/sub/C": {true, true}, "java/lang/String": {false, true}, "java/lang/Thread": {false, false},
		"com/sun/tools/javac/Main": {false, false}, "com/sun/jersey/Client": {true, false},
	} {
		if got := [2]bool{Filter{}.Covers(class, false), named.Covers(class, false)}; got != want {
			t.Errorf("%s: %v by default and by name, and not %v", class, got, want)
		}
	}
}
