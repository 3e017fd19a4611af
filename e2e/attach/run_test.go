package attach

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/pushtest"
)

// under starts jprof through another command, which ends by executing its arguments.
func (sh *shell) under(wrapper []string, args ...string) *command {
	sh.t.Helper()
	c := sh.prepare(args...)
	path, err := exec.LookPath(wrapper[0])
	check(sh.t, err)
	c.Path, c.Args, c.Env = path, slices.Concat(wrapper, c.Args), append(c.Env, "PATH="+os.Getenv("PATH"))
	check(sh.t, c.Start())
	return c
}

func (sh *shell) run(args ...string) *command { return sh.under([]string{"env"}, args...) }

// child is a JVM that computes for 200 ms.
func child(t *testing.T, flags ...string) []string {
	jdk := jvmtest.Use(t)
	return slices.Concat([]string{jdk.Tool("java")}, flags, []string{"-cp", jdk.Built, "PassesFlagsOn", "child"})
}

func checkChild(t *testing.T, path string) *profile.Profile {
	t.Helper()
	p, stacks := jvmtest.Read(t, path)
	if ms := stacks.With("PassesFlagsOn.child").CPU() / 1e6; ms < 120 || ms > 300 {
		t.Errorf("the child has %v ms, want 200", ms)
	}
	return p
}

func TestRunProfilesAChildThatGetsItsParentsFlags(t *testing.T) {
	t.Parallel()
	sh, parent := newShell(t), child(t)
	sh.run(slices.Concat([]string{"run", quick, "--"}, parent[:len(parent)-1])...).ends(0, "merged from 2 JVMs")
	checkChild(t, sh.path("profile.pb.gz"))
}

func TestACommandThatDropsItsPrivileges(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	needRoot(t)
	sh := newShell(t).reinstall(slices.Clone)
	check(t, os.Chmod(sh.home, 0o700)) // the JVM can read neither the library nor TMPDIR
	private, java := []string{"env", "TMPDIR=" + sh.home}, append(strings.Fields(asNobody), child(t)...)
	const pry = `"$@" && dir=${JAVA_TOOL_OPTIONS##*file=} && dir=${dir%/*} && ls "$dir"/*.pb.gz &&
		! setpriv --reuid=65533 --regid=65533 --clear-groups sh -c 'ls "$0"/.. || gzip -t "$0"/*.pb.gz' "$dir"`
	sh.under(private, slices.Concat([]string{"run", quick, "--", "sh", "-c", pry, "sh"}, java)...).ends(0)
	checkChild(t, sh.path("profile.pb.gz"))

	said := sh.under(private, slices.Concat([]string{"stat", "-e", "jvm:::classes-loaded,sde:::*", "--"}, java)...).ends(0)
	if strings.Contains(said, "classes-loaded: ") || strings.Contains(said, "denied") || strings.Contains(said, "no JVM") {
		t.Error(said)
	}
}

func TestRunWithAFullTemporaryFolder(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	needRoot(t)
	sh, small := newShell(t), folder(t)
	const fill = `cat /dev/zero > "$TMPDIR/filler" 2>/dev/null; `
	mounted := func(then string) []string {
		return []string{"env", "TMPDIR=" + small, "unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=64m tmp "$TMPDIR"; ` + then + `exec "$@"`, "sh"}
	}
	sh.under(mounted(fill), slices.Concat([]string{"run", quick, "--"}, child(t))...).ends(0)
	checkChild(t, sh.path("profile.pb.gz"))

	sh.under(mounted(""), "run", "--", "sh", "-c", fill+`"$0" -version`, jvmtest.Use(t).Tool("java")).ends(2, "no space left on device; it filled up during the run")
}

func TestRunNamesAFlagThatRefusesAgents(t *testing.T) {
	jvmtest.Use(t).Since(t, 17)
	t.Parallel()
	sh := newShell(t)
	check(t, os.WriteFile(sh.path("flags"), []byte("-XX:ArchiveClassesAtExit=a.jsa\n"), 0o644))
	sh.run(append([]string{"run", "--"}, child(t, "@flags")...)...).ends(1, "the command has -XX:ArchiveClassesAtExit")
	if jvmtest.Use(t).Version < 21 {
		return
	}
	java := child(t, "-XX:+AutoCreateSharedArchive", "-XX:SharedArchiveFile="+sh.path("b.jsa"))
	java = append(java[:3], "-version")
	sh.run(append([]string{"run", "--"}, java...)...).ends(1, "the command has -XX:+AutoCreateSharedArchive; run it once without jprof")
	check(t, exec.Command(java[0], java[1:]...).Run())
	sh.run(append([]string{"run", "--"}, java...)...).ends(0, "wrote "+filepath.Join(sh.dir, "profile.pb.gz"))
}

func TestARepeatedListFlagAddsUp(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	sh := newShell(t)
	sh.run(slices.Concat([]string{"run", quick, "--events", "cpu", "--events", "alloc+lock", "--"}, child(t))...).ends(0)
	types := checkChild(t, sh.path("profile.pb.gz")).SampleType
	if !slices.ContainsFunc(types, func(t *profile.ValueType) bool { return t.Type == "alloc_space" }) {
		t.Errorf("the sample types are %v", types)
	}
	sh.run("run", "--trace=calls", "--trace=lazy", "--include=A", "--include=B", "--", "printenv", "JAVA_TOOL_OPTIONS").ends(2, "trace=calls+lazy,include=A+B,")
}

func TestRootWithoutPtraceIsToldSo(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	needRoot(t)
	sh := newShell(t)
	jar := sh.uniqueJar()
	s := launch(t, jvmtest.Java{NoAgent: true, Privilege: jvmtest.Ordinary, Args: []string{"-jar", jar, "first"}})
	s.Await("ready")
	const reason = "takes CAP_SYS_PTRACE"
	limited := []string{"setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"}
	if _, after, _ := strings.Cut(sh.under(limited, "ps").ends(0), filepath.Base(jar)); !strings.Contains(after, reason) {
		t.Errorf("after the JVM, ps says %q", after)
	}
	sh.under(limited, "attach", filepath.Base(jar)).ends(2, reason)
	sh.under(limited, "push", "--to", pushtest.Start(t).URL, filepath.Base(jar)).await("cannot follow " + s.id).await(reason).kill()
	s.checkUnharmed()
}
