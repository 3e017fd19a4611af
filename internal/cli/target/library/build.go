package library

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// built gives the folder of the cache that has the files of these sources, and makes it if need be.
// The folder appears whole or not at all.
func built(sources fs.FS, cache string, notes io.Writer) (string, error) {
	folder, err := folderFor(sources, cache)
	if err != nil || complete(folder) {
		return folder, err
	}
	if err := buildOnce(sources, folder, notes); err != nil {
		return "", fmt.Errorf("cannot build the agent in %s: %w", cache, err)
	}
	return folder, nil
}

func folderFor(sources fs.FS, cache string) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(sources, path)
		fmt.Fprintf(hash, "%q %d\n%s", path, len(content), content)
		return err
	})
	return filepath.Join(cache, fmt.Sprintf("%s-%x", runtime.GOARCH, hash.Sum(nil)[:8])), err
}

func complete(folder string) bool {
	_, agentErr := os.Stat(filepath.Join(folder, Agent))
	_, apiErr := os.Stat(filepath.Join(folder, API))
	return agentErr == nil && apiErr == nil
}

func buildOnce(sources fs.FS, folder string, notes io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return fmt.Errorf("%w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	lock, err := os.OpenFile(folder+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("%w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	defer func() { _, _ = unix.Flock(int(lock.Fd()), unix.LOCK_UN), lock.Close() }()
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		fmt.Fprintln(notes, "jprof: waiting for another jprof, which is building the agent")
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err != nil || complete(folder) {
		return err
	}
	fmt.Fprintf(notes, "jprof: building the agent, once, into %s\n", folder)
	work := folder + ".build"
	defer func() { _ = os.RemoveAll(work) }()
	// A build that was killed has left its files, and someone may have deleted half of a whole one.
	if err := errors.Join(os.RemoveAll(work), os.RemoveAll(folder), os.CopyFS(work, sources)); err != nil {
		return err
	}
	if err := runMake(work, lock); err != nil {
		return err
	}
	products := filepath.Join(work, "build", "lib")
	if err := errors.Join(flush(filepath.Join(products, Agent)), flush(filepath.Join(products, API))); err != nil {
		return err
	}
	return os.Rename(products, folder)
}

// runMake builds as a checkout does, so that the linker's flags stand only in the Makefile.
func runMake(work string, lock *os.File) error {
	// The sources may hold what make once generated in the checkout, and their times mean nothing.
	cmd := exec.Command("make", "--silent", "--always-make", "library", "api")
	// These are meant for the program that is profiled, or for a build that has called us.
	foreign := []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JDK_JAVAC_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH",
		"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "GOOS", "GOARCH"}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(foreign, name)
	}), "GOWORK=off", "GOFLAGS=-buildvcs=false")
	// If we are killed, make holds the lock for as long as it writes.
	cmd.Dir, cmd.ExtraFiles = work, []*os.File{lock}
	said, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("make is missing; install it, with Go, a C compiler and a JDK")
	} else if err != nil {
		return fmt.Errorf("make says: %s", strings.Join(strings.Fields(cmp.Or(string(said), err.Error())), " "))
	}
	return nil
}

// flush keeps a power failure from leaving an empty file under the final name.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
