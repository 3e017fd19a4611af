package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/testutil/jvmtest"
)

// buildLibrary compiles a file of testdata/native, where any user can read the result.
func buildLibrary(t *testing.T, source, name string, flags ...string) string {
	t.Helper()
	path := filepath.Join(jvmtest.Use(t).Built, strings.ReplaceAll(t.Name(), "/", "-")+name+".so")
	compiler, err := exec.Command("go", "env", "CC").Output()
	if err != nil {
		t.Fatal(err)
	}
	command := slices.Concat(strings.Fields(string(compiler)), []string{
		"-O2", "-fomit-frame-pointer", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I", filepath.Join(jvmtest.Root, "build", "include"),
		"-o", path, filepath.Join(jvmtest.Root, "testdata", "native", source), "-ldl",
	}, flags)
	if said, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return path
}

// runPlugins runs a plugin for each shift. Its hidden function is hiddenA under Plugins.viaA, and hiddenB under viaB.
func runPlugins(t *testing.T, java jvmtest.Java, how, seconds string, shifts []int, flags ...string) jvmtest.Stacks {
	t.Helper()
	java.Options, java.Args = "interval=1ms", []string{"Plugins", buildLibrary(t, "plugins.c", "host"), how, seconds}
	built := map[string]string{}
	for i, shift := range shifts {
		name := fmt.Sprintf("%c%d", 'A'+i%2, shift)
		if built[name] == "" {
			built[name] = buildLibrary(t, "plugin.c", name, append(flags, "-DNAME=hidden"+name[:1], fmt.Sprint("-DSHIFT=", shift))...)
		}
		java.Args = append(java.Args, built[name])
	}
	stacks := java.Run(t).Stacks().With("Plugins.run")
	atLeast(t, 100, stacks, "have no other library's name", func(s jvmtest.Stack) bool {
		return !s.Has("Plugins.viaA", "hiddenB") && !s.Has("Plugins.viaB", "hiddenA")
	})
	return stacks
}

// checkNamed leaves out the samples that were read after their library was closed, which are marked.
func checkNamed(t *testing.T, stacks jvmtest.Stacks, letter string) {
	t.Helper()
	atLeast(t, 95, stacks.With("Plugins.via"+letter).Where(whole), "name their function", has("Plugins.run", "run", "hidden"+letter))
}

// The two builds differ only in a name that is not loaded.
func TestLibraryThatIsClosedAndReplaced(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	stacks := runPlugins(t, jvmtest.Java{}, "keep", "1.2", []int{13, 13}, "-Wl,--build-id")
	checkNamed(t, stacks, "A")
	checkNamed(t, stacks, "B")
}

func TestLibrariesThatComeAndGoBetweenReadings(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	runPlugins(t, jvmtest.Java{}, "keep", "0.02", slices.Repeat([]int{13, 9}, 20), "-Wl,--build-id")
}

func TestDeletedLibrary(t *testing.T) {
	jvmtest.Once(t)
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	if 100*major+minor < 513 {
		t.Skip("needs Linux 5.13")
	}
	t.Parallel()
	checkNamed(t, runPlugins(t, jvmtest.Java{Privilege: jvmtest.Contained}, "delete", "1.2", []int{13}), "A")
}

func TestUnusualLibraries(t *testing.T) {
	jvmtest.Once(t)
	for name, c := range map[string]struct{ how, flag string }{
		"fixed address": {"keep", "-Wl,-Ttext-segment=0x23400000,--hash-style=sysv"},
		"own namespace": {"namespace", "-Wl,-z,max-page-size=0x200000,--build-id=none"},
	} {
		run(t, name, func(t *testing.T) { checkNamed(t, runPlugins(t, jvmtest.Java{}, c.how, "1.2", []int{13}, c.flag), "A") })
	}
}
