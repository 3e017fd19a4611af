// Package sources finds the source files that a profile names: in projects, source jars and the JDK.
package sources

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 16 << 20
	// maxEntries ends the search of a folder that is no project, such as the root.
	maxEntries = 1_000_000
)

// A profile is untrusted, so only files with a source extension are read.
var extensions = strings.Fields(".java .kt .kts .scala .groovy .clj .go .rs .py .c .cc .cpp .cxx .h .hpp .s .S")

// File is a source file.
type File struct {
	Origin string // a path, or ARCHIVE!/ENTRY
	Doubt  string // why it may not be the source that was profiled
	Lines  []string
}

// Finder knows where to look.
type Finder struct {
	places []place
	jvm    string
}

// place is an archive or a folder.
type place struct {
	path     string
	jarsOnly bool   // of a folder: only the source jars below it count
	jdk      string // of a src.zip: the JDK's version
}

// NewFinder looks in the named folders and archives, then the working folder, the JDK, and the
// source jars of Maven and Gradle. The JVM's description, if known, reveals a JDK of another version.
func NewFinder(named []string, jvm string) (*Finder, error) {
	f := &Finder{jvm: jvm}
	for _, name := range named {
		if err := checkPlace(name); err != nil {
			return nil, fmt.Errorf("cannot read sources from %s: %w", name, err)
		}
		f.places = append(f.places, place{path: name})
	}
	f.places = slices.Concat(f.places, []place{{path: "."}}, jdkSources(), repositories())
	return f, nil
}

func checkPlace(name string) error {
	info, err := os.Stat(name)
	if err != nil || info.IsDir() {
		return err
	}
	archive, err := zip.OpenReader(name)
	if err != nil {
		return err
	}
	return archive.Close()
}

// Find gives the files that it can find of those named, each from the first place that has it.
func (f *Finder) Find(names []string) map[string]*File {
	found := map[string]*File{}
	for _, name := range names {
		if path.IsAbs(name) && isSource(name) {
			found[name] = read(candidate{dir: "/", entry: path.Clean(name)[1:]})
		}
	}
	for _, p := range f.places {
		s := search{wanted: map[string][]string{}, candidates: map[string][]candidate{}}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if found[name] == nil && isSource(name) {
				s.wanted[path.Base(name)] = append(s.wanted[path.Base(name)], name)
			}
		}
		if len(s.wanted) == 0 {
			break
		}
		s.look(p)
		for name, candidates := range s.candidates {
			slices.SortStableFunc(candidates, func(a, b candidate) int { return b.score - a.score })
			found[name] = read(candidates[0])
			if found[name] == nil {
				continue
			}
			if len(candidates) > 1 && candidates[1].score == candidates[0].score {
				found[name].Doubt = fmt.Sprintf("%s also fits; choose with --source.", candidates[1].origin())
			}
			if p.jdk != "" && f.jvm != "" && !strings.Contains(f.jvm, p.jdk) {
				found[name].Doubt = fmt.Sprintf("This is the source of JDK %s, but the profile is of %s; set JAVA_HOME.", p.jdk, f.jvm)
			}
		}
	}
	return found
}

func isSource(name string) bool { return slices.Contains(extensions, path.Ext(name)) }

// candidate is an entry of a folder or of an archive.
type candidate struct {
	dir, archive, entry string
	score               int
}

func (c candidate) origin() string {
	if c.archive != "" {
		return c.archive + "!/" + c.entry
	}
	return filepath.Join(c.dir, c.entry)
}

// read gives nil for a file that is unreadable or too large.
func read(c candidate) *File {
	files := os.DirFS(c.dir)
	if c.archive != "" {
		archive, err := zip.OpenReader(c.archive)
		if err != nil {
			return nil
		}
		defer func() { _ = archive.Close() }()
		files = archive
	}
	if info, err := fs.Stat(files, c.entry); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil
	}
	r, err := files.Open(c.entry)
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxFileBytes), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil
	}
	// Java ends a line at LF, CRLF or CR.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return &File{Origin: c.origin(), Lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
}
