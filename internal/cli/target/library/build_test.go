package library

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// sources has a Makefile that writes the two files, and a line to the log for each build.
func sources(log, recipe string) fstest.MapFS {
	return fstest.MapFS{"Makefile": {Data: []byte("library:\n\techo >>'" + log + "'; mkdir -p build/lib; echo whole >build/lib/" + Agent + "\n" +
		"api:\n\t" + recipe + "; touch build/lib/" + API + "\n")}}
}

func TestBuildsOnceForEachVersion(t *testing.T) {
	cache, log := t.TempDir(), filepath.Join(t.TempDir(), "log")
	use := func(recipe string) string {
		folder, err := built(sources(log, recipe), cache, io.Discard)
		if content, _ := os.ReadFile(filepath.Join(folder, Agent)); err != nil || string(content) != "whole\n" || !complete(folder) {
			t.Errorf("got %q, %v", content, err)
		}
		return folder
	}
	expect := func(builds int) {
		t.Helper()
		if lines, _ := os.ReadFile(log); len(lines) != builds {
			t.Fatalf("%d builds, want %d", len(lines), builds)
		}
	}
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { use("true") })
	}
	users.Wait()
	first := use("true")
	expect(1)
	if use(": newer") == first {
		t.Error("two versions share a folder")
	}
	expect(2)

	// A cleaner has taken a file, and a build that was killed has left its folder.
	if err := errors.Join(os.Remove(filepath.Join(first, API)), os.CopyFS(first+".build", sources(log, "false"))); err != nil {
		t.Fatal(err)
	}
	use("true")
	expect(3)
}

func TestAFailedBuildSaysWhyAndLeavesNoLibrary(t *testing.T) {
	cache := t.TempDir()
	_, err := built(sources(os.DevNull, "echo A JDK is missing >&2; exit 1"), cache, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "A JDK is missing") {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(cache + "/*"); len(left) != 1 || !strings.HasSuffix(left[0], ".lock") {
		t.Errorf("it has left %v", left)
	}
}
