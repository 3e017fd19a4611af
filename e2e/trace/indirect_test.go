package trace

import (
	"path/filepath"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// Of all the objects that Indirect stores in fields, only two are never read. Listing a class's fields reads none.
func TestFieldsThatAreReadWithoutABytecode(t *testing.T) {
	jdk := use(t)
	library := filepath.Join(t.TempDir(), "libindirect.so")
	command(t, strings.TrimSpace(command(t, "go", "env", "CC")), "-shared", "-fPIC", "-I", filepath.Join(jvmtest.Root, "build/include"), "-o", library, "testdata/indirect.c")
	args := []string{"-Xcheck:jni", "-XX:+AllowUserSignalHandlers", "Indirect", library}
	if jdk.Version >= 24 {
		args = append([]string{"--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"}, args...)
	}
	process, r := traced(t, "trace=lazy", args...)
	if got, want := process.Stdout.String(), (jvmtest.Java{NoAgent: true, Args: args}).Run(t).Stdout.String(); got != want || r.inexact() != "" {
		t.Errorf("traced:\n%suntraced:\n%s%s", got, want, r.inexact())
	}
	made, unused := map[string]int64{}, map[string]int64{"Indirect.forUnread": 2, "Indirect.forTransient": 2}
	for _, way := range strings.Fields("Inherited Reflected Handled Variable Unsafe Native NativeReflected Element Updated Serialized") {
		made["Indirect.for"+way], unused["Indirect.for"+way] = 2, 0
	}
	for _, way := range strings.Fields("ReflectedStatic HandledStatic NativeStatic") {
		made["Indirect.for"+way], unused["Indirect.for"+way] = 1, 0
	}
	r.has(schema.TracedObjects, made)
	r.has(schema.UnusedObjects, unused)
}
