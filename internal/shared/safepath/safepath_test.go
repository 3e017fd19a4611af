package safepath

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/seeded"
)

func check(t interface{ Fatal(...any) }, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// inMaze makes the working folder one with links of every kind, and gives its path.
func inMaze(t *testing.T) string {
	dir := t.TempDir()
	t.Chdir(dir)
	check(t, os.MkdirAll("a/b", 0o755), os.WriteFile("a/file", nil, 0o644), os.WriteFile("file", nil, 0o644))
	for link, target := range map[string]string{
		"deep": "a/b", "a/up": "..", "a/b/far": "../../../../..", "a/top": "/", "outside": dir + "/a", "inside": "/a/b/", "loop": "loop", "broken": "nothing",
	} {
		check(t, os.Symlink(target, link))
	}
	return dir
}

func drawPath(t *rapid.T) string {
	names := []string{"a", "a", "b", "file", "deep", "up", "far", "top", "outside", "inside", "loop", "broken", ".", "..", ""}
	return "./" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 0, 5).Draw(t, "names"), "/")
}

func checkSameAsKernel(t *rapid.T, got *Handle, gotErr error, fd int, wantErr error) {
	if wantErr != nil {
		if !errors.Is(gotErr, wantErr) {
			t.Fatalf("got %v, want %v", gotErr, wantErr)
		}
		return
	}
	check(t, gotErr)
	defer got.Close()
	var ours, kernels unix.Stat_t
	check(t, unix.Fstat(got.fd(), &ours), unix.Fstat(fd, &kernels), unix.Close(fd))
	if ours.Ino != kernels.Ino || ours.Dev != kernels.Dev {
		t.Fatalf("got %s, which is not the kernel's file", got.Name())
	}
}

func TestOpenFindsWhatTheKernelFinds(t *testing.T) {
	inMaze(t)
	seeded.Check(t, func(t *rapid.T) {
		for range 20 {
			path := drawPath(t)
			got, gotErr := Open(path)
			fd, err := unix.Open(path, unix.O_PATH, 0)
			checkSameAsKernel(t, got, gotErr, fd, err)
		}
	})
}

func TestOpenInFindsWhatOpenat2Finds(t *testing.T) {
	root, err := Open(inMaze(t))
	check(t, err)
	defer root.Close()
	openat2 := func(path string) (fd int, err error) {
		for err = unix.EAGAIN; errors.Is(err, unix.EAGAIN); { // any rename on the machine causes it
			fd, err = unix.Openat2(root.fd(), path, &unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_IN_ROOT})
		}
		return fd, err
	}
	_, err = openat2(".")
	jvmtest.Need(t, err == nil, "openat2")
	seeded.Check(t, func(t *rapid.T) {
		for range 20 {
			path := drawPath(t)
			got, gotErr := OpenIn(root, path)
			fd, err := openat2(path)
			checkSameAsKernel(t, got, gotErr, fd, err)
		}
	})
}

func TestRootFollowsNoLinkOfAnotherUser(t *testing.T) {
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	inMaze(t)
	check(t, os.Lchown("deep", 1000, 1000), os.Symlink("deep", "own"))
	for _, path := range []string{"deep", "deep/new", "a/up/deep/.", "own", "own/new"} {
		if _, err := Locate(path); err == nil || !strings.Contains(err.Error(), "deep is a link that user 1000 has made") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestOpenChildOpensOnlyRegularFiles(t *testing.T) {
	folder, err := Open(inMaze(t))
	check(t, err, unix.Mkfifo("pipe", 0o666), os.Symlink("file", "link"))
	defer folder.Close()
	for name, want := range map[string]error{"file": nil, "new": nil, "link": ErrNotRegular, "broken": ErrNotRegular, "pipe": ErrNotRegular, "a": ErrNotRegular} {
		file, err := folder.OpenChild(name, os.O_WRONLY|os.O_CREATE, 0o666)
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
		_ = file.Close()
	}
}
