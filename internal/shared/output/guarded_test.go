package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/testutil/jvmtest"
)

func TestStreamGetsOnlyTheFinishedProfile(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	f, err := New(fmt.Sprintf("/dev/fd/%d", w.Fd()))
	check(t, err)
	check(t, errors.Join(f.Update(Bytes([]byte("early"))), f.Write(Bytes([]byte("final"))), w.Close()))
	if got, _ := io.ReadAll(r); string(got) != "final" {
		t.Errorf("the pipe got %q", got)
	}
}

func TestFollowsOwnLinkIntoAFolderThatIsMadeAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.Mkdir("target", 0o777), os.Symlink("target/a", "link")))
	f, err := New("link")
	check(t, err)
	check(t, errors.Join(os.Remove("target"), os.Mkdir("target", 0o777), f.Write(Bytes([]byte("new")))))
	if got, err := os.ReadFile("target/a"); string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}

// Whatever stands at the name when root checks it, and whatever the folder's owner swaps in later.
func TestAnotherUserCannotRedirectRoot(t *testing.T) {
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	const user = 1000
	link := func(target, name string) error {
		return errors.Join(os.Symlink(target, name), os.Lchown(name, user, user))
	}
	before := map[string]func() error{
		"nothing": func() error { return nil },
		"a socket": func() error {
			return errors.Join(unix.Mknod("out/a", unix.S_IFSOCK, 0), os.Lchown("out/a", user, user))
		},
		"a pipe":      func() error { return errors.Join(unix.Mkfifo("out/a", 0o666), os.Lchown("out/a", user, user)) },
		"root's pipe": func() error { return unix.Mkfifo("out/a", 0o666) },
		"root's link": func() error { return os.Symlink("/dev/null", "out/a") },
	}
	later := map[string]func() error{
		"a link":             func() error { _ = os.Remove("out/a"); return link("../private/a", "out/a") },
		"a hard link":        func() error { _ = os.Remove("out/a"); return os.Link("private/a", "out/a") },
		"a link to a folder": func() error { return errors.Join(os.Rename("out", "moved"), link("private", "out")) },
	}
	writes := map[string]func(*File){
		"Write":  func(g *File) { _ = g.Write(Bytes([]byte("profile"))) },
		"Update": func(g *File) { _ = g.Update(Bytes([]byte("profile"))) },
		"Create": func(g *File) {
			w, _ := g.Create()
			_, _ = w.WriteString("counts")
			_ = w.Close()
		},
	}
	for first, plant := range before {
		for second, swap := range later {
			for how, write := range writes {
				t.Chdir(t.TempDir())
				check(t, errors.Join(os.Mkdir("out", 0o777), os.Mkdir("private", 0o700), os.WriteFile("private/a", []byte("secret"), 0o600), plant()))
				g, err := New("out/a")
				if refused := first == "a socket" || first == "a pipe"; refused != (err != nil) {
					t.Fatalf("%s: %v", first, err)
				}
				if err == nil {
					check(t, swap())
					write(g)
				}
				if got, _ := os.ReadFile("private/a"); string(got) != "secret" {
					t.Errorf("%s, then %s: %s left %q in root's file", first, second, how, got)
				}
			}
		}
	}
}

func TestAnotherUserCannotRedirectRootsPeriods(t *testing.T) {
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	t.Chdir(t.TempDir())
	const old = "private/a-20270102T143601Z-3fa9-000001.pb.gz"
	check(t, errors.Join(os.Mkdir("out", 0o777), os.Mkdir("private", 0o700), os.WriteFile(old, make([]byte, 1000), 0o600)))
	s := newSeries(t, "out/a", 1, 100)
	check(t, errors.Join(os.Remove("out"), os.Symlink("private", "out"), os.Lchown("out", 1000, 1000)))
	s.Update([]byte("part"))
	_, again := NewSeries("out/a", 1, 100)
	if part, period := s.Flush(), finish(s, []byte("period")); part == nil || period == nil || again == nil {
		t.Errorf("the errors are %v, %v and %v", part, period, again)
	}
	if files, _ := filepath.Glob("private/*"); len(files) != 1 || files[0] != old {
		t.Errorf("root's folder holds %q", files)
	}
}
