// Package install tests each way of installing jprof, from outside the checkout.
package install

import (
	"archive/zip"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jprof/internal/cli/report"
	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

const nobody = 65534

// place is a folder that an ordinary user may write.
type place struct {
	t   *testing.T
	jdk *jvmtest.JDK
	dir string
}

func newPlace(t *testing.T, tools ...string) place {
	t.Parallel()
	jdk := jvmtest.Use(t)
	jdk.Since(t, 25)
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		jvmtest.Need(t, err == nil, tool)
	}
	p := place{t, jdk, filepath.Join(jdk.Built, t.Name())}
	p.check(os.MkdirAll(p.dir, 0o777))
	p.check(os.Chmod(p.dir, 0o777))
	return p
}

func (p place) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p place) path(name string) string { return filepath.Join(p.dir, name) }

// command runs as the tests' own user, who has Go's caches.
func (p place) command(words ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	p.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.dir, append(os.Environ(), "JAVA_HOME="+p.jdk.Home, "MAKEFLAGS=", "MAKELEVEL="), time.Second
	return cmd
}

// asUser runs as an ordinary user, whose home is the place and whose PATH has neither Go nor a JDK.
func (p place) asUser(words ...string) *exec.Cmd {
	cmd := p.command(words...)
	cmd.Env = []string{"HOME=" + p.dir, "PATH=/nonexistent"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// output is that of a command that must succeed.
func (p place) output(cmd *exec.Cmd) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// checkout copies the working tree, without what has been built.
func (p place) checkout(name string) string {
	to := p.path(name)
	p.check(fs.WalkDir(os.DirFS(jvmtest.Root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"build", ".git", ".gradle"}, path):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, path), 0o755)
		case !entry.Type().IsRegular() || path == ".git" || filepath.Ext(path) == ".class":
			return nil
		}
		content, err := os.ReadFile(filepath.Join(jvmtest.Root, path))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, path), content, 0o755)
	}))
	return to
}

// profiles has an ordinary user profile a program with run and with -agentpath, and use the API's jar.
// The installed files must be below root.
func (p place) profiles(jprof, root string) {
	p.t.Helper()
	java := p.jdk.Tool("java")
	p.output(p.asUser(jprof, "run", "--interval", "1ms", "-o", "run.pb.gz", "--", java, "-cp", p.jdk.Built, "Demo", "0.1"))
	p.shows(jprof, "run.pb.gz")
	agent, api := p.output(p.asUser(jprof, "agent")), p.output(p.asUser(jprof, "agent", "--api"))
	root = resolved(root)
	if !strings.HasPrefix(resolved(agent), root+"/") || !strings.HasPrefix(resolved(api), root+"/") {
		p.t.Errorf("the agent is %s and the API %s, outside %s", agent, api, root)
	}
	p.output(p.asUser(java, "-agentpath:"+agent+"=interval=1ms,file=direct.pb.gz", "-cp", p.jdk.Built, "Demo", "0.1"))
	p.shows(jprof, "direct.pb.gz")
	jar, err := zip.OpenReader(api)
	p.check(err)
	defer func() { _ = jar.Close() }()
	const java8 = 52
	if class, err := fs.ReadFile(jar, "jprof/Jprof.class"); err != nil || class[7] != java8 {
		p.t.Errorf("the jar has no jprof.Jprof for Java 8: %v", err)
	}
}

func resolved(path string) string {
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func (p place) shows(jprof, file string) {
	p.t.Helper()
	var top report.Top
	p.check(json.Unmarshal([]byte(p.output(p.asUser(jprof, "top", "--json", "-n", "0", file))), &top))
	if !slices.ContainsFunc(top.Rows, func(r report.Row) bool { return r.Name == "Demo.main" && r.Total > 0 }) {
		p.t.Errorf("%s has no time in Demo.main: %+v", file, top)
	}
}

// hasManual checks the files that the CLI has written about itself.
func (p place) hasManual(prefix, page, zsh string) {
	p.t.Helper()
	for _, file := range []string{"man/man1/" + page, "bash-completion/completions/jprof", "zsh/" + zsh + "/_jprof", "fish/vendor_completions.d/jprof.fish", "doc/jprof/docs/install.md"} {
		if info, err := os.Stat(filepath.Join(prefix, "share", file)); err != nil || info.Size() == 0 || info.Mode().Perm() != 0o644 {
			p.t.Errorf("%s: %v, %v", file, info, err)
		}
	}
}
