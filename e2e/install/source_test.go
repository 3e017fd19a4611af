package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMakeInstallFromAClone(t *testing.T) {
	p := newPlace(t, "git")
	origin, clone, prefix := p.checkout("origin"), p.path("my clone"), p.path("my prefix")
	for _, words := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "all"}, {"clone", "file://" + origin, clone}} {
		git := p.command(append([]string{"git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"}, words...)...)
		git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		p.output(git)
	}
	p.output(p.command("make", "-C", clone, "install", "PREFIX="+prefix))

	// As under sudo, whose PATH lacks Go.
	p.output(p.command("make", "-C", clone, "install", "GO=no-such-go", "DESTDIR="+p.path("staged"), "PREFIX=/opt"))
	p.hasManual(p.path("staged/opt"), "jprof.1", "site-functions")

	p.check(os.RemoveAll(clone))
	p.profiles(prefix+"/bin/jprof", prefix)
	p.hasManual(prefix, "jprof.1", "site-functions")
}

func TestGoInstall(t *testing.T) {
	p := newPlace(t)
	checkout, jprof := p.checkout("checkout"), p.path("go/bin/jprof")
	// These settings are make's, so that Go's cache has the packages already.
	install := p.command("go", "install", "-C", checkout, "-trimpath", "./cmd/jprof")
	install.Env = append(install.Env, "GOBIN="+filepath.Dir(jprof), "CGO_ENABLED=0")
	p.output(install)
	p.check(os.RemoveAll(checkout))

	if said, err := p.asUser(jprof, "agent").CombinedOutput(); err == nil || !strings.Contains(string(said), "make is missing") {
		t.Errorf("without tools: %v, %s", err, said)
	}

	first := p.firstUse()
	var users [3]*exec.Cmd
	var paths, notes [len(users)]strings.Builder
	for i := range users {
		users[i] = first(jprof, "agent")
		users[i].Stdout, users[i].Stderr = &paths[i], &notes[i]
		p.check(users[i].Start())
	}
	builds := 0
	for i, user := range users {
		if err := user.Wait(); err != nil || paths[i].String() != paths[0].String() {
			t.Fatalf("%v: %s%s", err, &paths[i], &notes[i])
		}
		builds += strings.Count(notes[i].String(), "building the agent, once")
	}
	if builds != 1 {
		t.Errorf("%d first uses at once have built the library %d times", len(users), builds)
	}
	p.profiles(jprof, p.path(".cache/jprof"))
}

// firstUse says who builds the library. That is the tests' own user, whose cache of Go's makes it
// quick. With JPROF_ACCURACY it is the ordinary one, with an empty cache and a copy of the modules.
func (p place) firstUse() func(words ...string) *exec.Cmd {
	// A JVM that is to be profiled may have options that no compiler of Java's survives.
	settings := []string{"XDG_CACHE_HOME=" + p.path(".cache"), "JAVA_TOOL_OPTIONS=-agentpath:/nonexistent.so"}
	as := p.command
	if os.Getenv("JPROF_ACCURACY") == "" {
		settings = append(settings, "GOCACHE="+p.output(p.command("go", "env", "GOCACHE")))
	} else {
		p.output(p.command("cp", "-r", "--no-preserve=mode", p.output(p.command("go", "env", "GOMODCACHE")), p.path("modules")))
		as, settings = p.asUser, append(settings, "PATH="+os.Getenv("PATH"), "JAVA_HOME="+p.jdk.Home, "GOMODCACHE="+p.path("modules"), "GOPROXY=off")
	}
	return func(words ...string) *exec.Cmd {
		cmd := as(words...)
		cmd.Env = append(cmd.Env, settings...)
		return cmd
	}
}
