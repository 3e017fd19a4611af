package output

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/shared/options"
	"jprof/internal/testutil/seeded"
)

func check(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func contents() (all []string) {
	entries, _ := os.ReadDir(".")
	for _, e := range entries {
		data, _ := os.ReadFile(e.Name())
		all = append(all, string(data))
	}
	slices.Sort(all)
	return all
}

func TestEachWriterKeepsOneFile(t *testing.T) {
	seeded.Check(t, func(r *rapid.T) {
		t.Chdir(t.TempDir())
		check(r, os.WriteFile(options.DefaultFile, []byte("earlier"), 0o666))
		files, latest := map[int]*File{}, map[int]string{-1: "earlier"}
		for step, writer := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(r, "writers") {
			if files[writer] == nil {
				var err error
				files[writer], err = Profile("", writer)
				check(r, err)
			}
			f, final := files[writer], rapid.Bool().Draw(r, "final")
			latest[writer] = fmt.Sprint(writer, step)
			check(r, map[bool]func(func(io.Writer) error) error{false: f.Update, true: f.Write}[final](Bytes([]byte(latest[writer]))))
			if got, _ := os.ReadFile(f.Path()); string(got) != latest[writer] || final && filepath.Base(f.Path()) != options.DefaultFile {
				r.Fatalf("%s holds %q", f.Path(), got)
			}
			if want := slices.Sorted(maps.Values(latest)); !slices.Equal(contents(), want) {
				r.Fatalf("the folder holds %q, and not %q", contents(), want)
			}
		}
	})
}

func TestReaderKeepsAWholeFileAcrossUpdates(t *testing.T) {
	t.Chdir(t.TempDir())
	f, err := New("p")
	check(t, err)
	var readers []*os.File
	for i := range 4 {
		check(t, f.Update(Bytes([]byte(strings.Repeat(fmt.Sprint(i), 10_000)))))
		reader, err := os.Open("p")
		check(t, err)
		readers = append(readers, reader)
	}
	for i, reader := range readers {
		got, err := io.ReadAll(reader)
		check(t, errors.Join(err, reader.Close()))
		if string(got) != strings.Repeat(fmt.Sprint(i), 10_000) {
			t.Errorf("reader %d got %d bytes, which begin with %.10q", i, len(got), got)
		}
	}
	if len(contents()) != 1 {
		t.Errorf("the folder holds %d files", len(contents()))
	}
}

func TestFailedWriteKeepsTheLastFile(t *testing.T) {
	t.Chdir(t.TempDir())
	f, err := Profile("%p-100%%", 7)
	check(t, err)
	check(t, f.Update(Bytes([]byte("good"))))
	err = f.Write(func(w io.Writer) error { return errors.Join(Bytes([]byte("half"))(w), io.ErrShortWrite) })
	if err == nil || !strings.Contains(err.Error(), "7-100%: short write") || !slices.Equal(contents(), []string{"good"}) {
		t.Errorf("%v, and the folder holds %q", err, contents())
	}
}
