package output

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func newSeries(t *testing.T, pattern string, pid int, keep int64) *Series {
	t.Helper()
	s, err := NewSeries(pattern, pid, keep)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func finish(s *Series, content []byte) error {
	s.Finish(content)
	return s.Flush()
}

// firstBytes lists the first byte of each file that matches, in the order of their names.
func firstBytes(pattern string) (first []byte, size int) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		first, size = append(first, content[0]), size+len(content)
	}
	return first, size
}

func TestSeriesStaysWithinItsSizeOverRestarts(t *testing.T) {
	dir := t.TempDir()
	others := []string{"app-1.pb.gz", "web-1-20270102T143601Z-3fa9-000001.pb.gz"}
	for _, name := range others {
		if err := os.WriteFile(filepath.Join(dir, name), make([]byte, 1<<16), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const keep = 10_000
	for pid := range 3 {
		s := newSeries(t, filepath.Join(dir, "app-%p.pb.gz"), pid+1, keep)
		for i := range 50 {
			content := bytes.Repeat([]byte{byte(50*pid + i)}, 100+i)
			s.Update(content[:1])
			if s.Flush() != nil || finish(s, content) != nil {
				t.Fatal("a write has failed")
			}
			if _, size := firstBytes(filepath.Join(dir, "app-*Z-*")); size > keep {
				t.Fatalf("the files take %d bytes", size)
			}
		}
	}
	first, size := firstBytes(filepath.Join(dir, "app-*Z-*"))
	if size < keep*9/10 || !slices.IsSorted(first) || int(first[0]) != 150-len(first) {
		t.Errorf("%d bytes are left, of the periods %v", size, first)
	}
	for _, name := range others {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestPeriodsWaitForTheirFolder(t *testing.T) {
	dir := t.TempDir()
	s := newSeries(t, dir, 1, 1<<20)
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	if a, b := finish(s, []byte("a")), finish(s, []byte("b")); a == nil || a.Error() != b.Error() {
		t.Fatalf("the errors are %v and %v", a, b)
	}
	if os.Mkdir(dir, 0o777) != nil || finish(s, []byte("c")) != nil {
		t.Fatal("a write has failed")
	}
	if first, _ := firstBytes(filepath.Join(dir, "profile-1-*.pb.gz")); string(first) != "abc" {
		t.Errorf("the periods are %q", first)
	}
}
