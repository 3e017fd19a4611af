package launch

import (
	"fmt"
	"os"
	"path/filepath"
)

// Library finds the agent that is installed with this program.
func Library() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	library := filepath.Join(filepath.Dir(self), "../lib/libjprof.so")
	if _, err := os.Stat(library); err != nil {
		return "", fmt.Errorf("cannot find the agent at %s; keep bin/jprof and lib/libjprof.so together", library)
	}
	return library, nil
}
