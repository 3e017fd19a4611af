package descriptors

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestTableWithoutThreadSelf(t *testing.T) {
	defer func(old func() bool) { hasThreadSelf = old }(hasThreadSelf)
	hasThreadSelf = func() bool { return false }
	folder := t.TempDir()
	findInTable := func(name string) {
		file, err := os.Create(filepath.Join(folder, name))
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = file.Close() }()
		path := Table() + strconv.Itoa(int(file.Fd()))
		if target, err := os.Readlink(path); filepath.Base(target) != name || strings.Contains(path, "thread-self") {
			t.Errorf("%s leads to %q, %v", path, target, err)
		}
	}
	findInTable("shared")
	if privateThread() == nil {
		t.Skip("the kernel gives no private table")
	}
	done := make(chan struct{})
	privateThread() <- func() {
		defer close(done)
		findInTable("private")
	}
	<-done
}
