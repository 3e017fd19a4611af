package output

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/options"
	"jprof/internal/testutil/jvmtest"
)

func TestMountedFile(t *testing.T) {
	if os.Getenv("JPROF_TEST_MOUNTS") == "" {
		jvmtest.Need(t, exec.Command("unshare", "-Urm", "true").Run() == nil, "a mount namespace")
		again := exec.Command("unshare", "-Urm", os.Args[0], "-test.run=^TestMountedFile$")
		again.Env = append(os.Environ(), "JPROF_TEST_MOUNTS=1")
		if said, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, said)
		}
		return
	}
	const name = options.DefaultFile
	for _, c := range []struct {
		pattern, before, after string
		files                  int
	}{{name, "earlier", "final", 1}, {"", "", "final", 1}, {"", "earlier", "earlier", 2}} {
		source := t.TempDir() + "/source"
		t.Chdir(t.TempDir())
		check(t, errors.Join(os.WriteFile(source, []byte(c.before), 0o666), os.WriteFile(name, nil, 0o666), unix.Mount(source, name, "", unix.MS_BIND, "")))
		f, err := Profile(c.pattern, 1)
		check(t, err)
		check(t, errors.Join(f.Update(Bytes([]byte("a longer checkpoint"))), f.Write(Bytes([]byte("final")))))
		mounted, _ := os.ReadFile(source)
		if own, _ := os.ReadFile(f.Path()); string(own) != "final" || string(mounted) != c.after || len(contents()) != c.files {
			t.Errorf("%+v: the mounted file holds %q, and the folder %q", c, mounted, contents())
		}
		f, err = New(name)
		check(t, err)
		w, err := f.Create()
		check(t, err)
		check(t, errors.Join(Bytes([]byte("1"))(w), w.Close(), unix.Unmount(name, 0)))
		if got, _ := os.ReadFile(source); string(got) != "1" {
			t.Errorf("Create left %q", got)
		}
	}
}
