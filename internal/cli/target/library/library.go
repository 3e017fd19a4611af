// Package library finds the files that a JVM loads: the agent and the jar of the Java API. They lie beside
// the CLI, except after go install, which installs only programs; then they are built on first use.
package library

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"jprof"
)

// The files' names.
const (
	Agent = "libjprof.so"
	API   = "jprof-api.jar"
)

// Find gives a file's absolute path. It says on standard error when it has to build the file first.
func Find(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), "../lib", name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if _, err := fs.Stat(jprof.Sources, "Makefile"); err != nil {
		return "", fmt.Errorf("cannot find %s; keep bin/jprof and lib/%s together", path, name)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot build the agent without a cache folder: %w", err)
	}
	folder, err := built(jprof.Sources, filepath.Join(cache, "jprof"), os.Stderr)
	return filepath.Join(folder, name), err
}
