package install

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

const version = "1.2.3"

var released struct {
	sync.Once
	dir string
}

// sysroot is glibc 2.17's, from SYSROOT or from an earlier make dist. A test fetches nothing.
func sysroot(t *testing.T) string {
	fetched, _ := filepath.Glob(filepath.Join(jvmtest.Root, "build/sysroot/*/sysroot"))
	root := cmp.Or(append([]string{os.Getenv("SYSROOT")}, fetched...)...)
	jvmtest.Need(t, root != "", "glibc 2.17: set SYSROOT, or run make dist once")
	return root
}

// release runs make dist once, under a umask that would hide the files from other users, and gives a file of it.
func (p place) release(pattern string) string {
	root := sysroot(p.t)
	released.Do(func() {
		dir := filepath.Join(p.jdk.Built, "dist")
		p.output(p.command("sh", "-c", `umask 077 && exec make "$@"`, "sh", "-C", jvmtest.Root, "dist", "DIST_DIR="+dir, "SYSROOT="+root, "VERSION="+version))
		released.dir = dir
	})
	if released.dir == "" {
		p.t.Fatal("make dist has failed")
	}
	return filepath.Join(released.dir, fmt.Sprintf(pattern, version, runtime.GOARCH))
}

func (p place) unpack() string {
	p.output(p.command("tar", "-xzf", p.release("jprof-%s-linux-%s.tar.gz")))
	return p.path("jprof-" + version + "-linux-" + runtime.GOARCH)
}

func TestTarball(t *testing.T) {
	p := newPlace(t, "dpkg-deb")
	prefix := p.unpack()
	p.check(os.Symlink(prefix+"/bin/jprof", p.path("jprof")))
	p.profiles(p.path("jprof"), prefix)
	p.hasManual(prefix, "jprof.1", "site-functions")
	if said := p.output(p.command(p.path("jprof"), "--version")); strings.TrimSpace(said) != "jprof version "+version {
		t.Errorf("it says %q", said)
	}
}

func TestDeb(t *testing.T) {
	p := newPlace(t, "dpkg-deb", "dpkg")
	root := p.path("root")
	p.check(os.MkdirAll(root+"/var/lib/dpkg/updates", 0o755))
	dpkg := func(words ...string) string {
		// The root has no libc6, and a container's settings may leave manuals out.
		cmd := p.command(append([]string{"dpkg", "--root=" + root, "--log=" + p.path("log"), "--force-not-root,depends,bad-path", "--path-include=*"}, words...)...)
		return p.output(cmd)
	}
	dpkg("--install", p.release("jprof_%s_%s.deb"))
	p.profiles(root+"/usr/bin/jprof", root)
	p.hasManual(root+"/usr", "jprof.1.gz", "vendor-completions")
	if changed := dpkg("--verify", "jprof"); changed != "" {
		t.Errorf("the checksums differ:\n%s", changed)
	}
	dpkg("--purge", "jprof")
	if _, err := os.Stat(root + "/usr"); err == nil {
		t.Error("removing the package has left files")
	}
}

func TestReleaseNeedsOnlyOldGlibc(t *testing.T) {
	p := newPlace(t, "dpkg-deb")
	prefix := p.unpack()
	library, err := elf.Open(prefix + "/lib/libjprof.so")
	p.check(err)
	defer func() { _ = library.Close() }()
	symbols, err := library.ImportedSymbols()
	p.check(err)
	for _, s := range symbols {
		var minor int
		if _, err := fmt.Sscanf(s.Version, "GLIBC_2.%d", &minor); err != nil || minor > 17 {
			t.Errorf("%s needs %q", s.Name, s.Version)
		}
	}
	cli, err := elf.Open(prefix + "/bin/jprof")
	p.check(err)
	defer func() { _ = cli.Close() }()
	if needs, _ := cli.ImportedLibraries(); len(symbols) == 0 || len(needs) > 0 {
		t.Errorf("the library imports %d symbols, and the CLI needs %v", len(symbols), needs)
	}

	// The old loader runs the JVM. Java's launcher looks for its home above the program that was
	// executed, so the loader gets the launcher's place in a home of ours.
	p.check(os.MkdirAll(p.path("home/bin"), 0o755))
	p.check(os.Symlink(p.jdk.Home+"/lib", p.path("home/lib")))
	p.output(p.command("cp", "-a", sysroot(t)+"/lib64/.", p.path("glibc")))
	p.output(p.command("cp", p.path("glibc/ld-2.17.so"), p.path("home/bin/java")))
	old := []string{p.path("home/bin/java"), "--library-path", p.path("glibc"), p.jdk.Tool("java")}
	if said, err := p.asUser(append(old, "-version")...).CombinedOutput(); err != nil {
		t.Skipf("this JDK does not run on glibc 2.17: %s", said)
	}
	jprof := prefix + "/bin/jprof"
	p.output(p.asUser(slices.Concat([]string{jprof, "run", "--events", "cpu+wall+alloc+lock", "--interval", "1ms", "-o", "old.pb.gz", "--"}, old,
		[]string{"-Xlog:os=info:file=os.log", "-cp", p.jdk.Built, "Demo", "0.1"})...))
	p.shows(jprof, "old.pb.gz")
	if log, err := os.ReadFile(p.path("os.log")); err != nil || !strings.Contains(string(log), "glibc 2.17") {
		t.Errorf("the JVM did not run on glibc 2.17: %v\n%s", err, log)
	}
}
