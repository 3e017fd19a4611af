package sources

import (
	"archive/zip"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// search collects the candidates in one place.
type search struct {
	wanted     map[string][]string // names by their last element
	candidates map[string][]candidate
}

// look skips what it cannot read: a missing source is reported with its method.
func (s *search) look(p place) {
	if info, err := os.Stat(p.path); err != nil || !info.IsDir() {
		s.lookInArchive(p.path)
		return
	}
	entries := 0
	_ = fs.WalkDir(os.DirFS(p.path), ".", func(entry string, d fs.DirEntry, _ error) error {
		entries++
		switch {
		case d == nil || entries > maxEntries:
			return fs.SkipAll
		case d.IsDir() && entry != "." && (d.Name()[0] == '.' || d.Name() == "node_modules"):
			return fs.SkipDir
		case strings.HasSuffix(entry, "-sources.jar"):
			s.lookInArchive(filepath.Join(p.path, entry))
		case !p.jarsOnly:
			s.offer(candidate{dir: p.path, entry: entry})
		}
		return nil
	})
}

func (s *search) lookInArchive(name string) {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return
	}
	defer func() { _ = archive.Close() }()
	for _, f := range archive.File {
		s.offer(candidate{archive: name, entry: f.Name})
	}
}

func (s *search) offer(c candidate) {
	for _, name := range s.wanted[path.Base(c.entry)] {
		c.score = c.fit(name)
		if c.score > 0 {
			s.candidates[name] = append(s.candidates[name], c)
		}
	}
}

// fit scores a candidate. It prefers a project's own source to the copies that its build makes.
func (c candidate) fit(name string) int {
	full := "/" + c.entry
	if abs, err := filepath.Abs(c.dir); err == nil && c.archive == "" {
		full = path.Join(abs, c.entry)
	}
	root, inPackage := strings.CutSuffix(full, "/"+strings.TrimPrefix(name, "/"))
	switch {
	case !inPackage && c.archive == "" && path.Ext(name) != ".java" && strings.Contains(full, "/src/"):
		return 1 // other JVM languages need not keep a file in its package's folder
	case !inPackage:
		return 0
	case c.archive != "" && !strings.Contains(name, "/") && root != "":
		return 0 // a class of some package, where one of the default package is wanted
	case c.archive != "":
		return 2
	case strings.HasSuffix(path.Dir(root), "/src/main"):
		return 5
	case strings.HasSuffix(path.Dir(path.Dir(root)), "/src") || strings.HasSuffix(root, "/src"):
		return 4
	}
	return 3
}

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="([^"]*)"`)

// jdkSources is the src.zip of JAVA_HOME, or else of the java on the PATH.
func jdkSources() (places []place) {
	home := os.Getenv("JAVA_HOME")
	if java, err := exec.LookPath("java"); home == "" && err == nil {
		if java, err = filepath.EvalSymlinks(java); err == nil {
			home = strings.TrimSuffix(filepath.Dir(filepath.Dir(java)), "/jre")
		}
	}
	if home == "" {
		return nil
	}
	version := ""
	if release, err := os.ReadFile(filepath.Join(home, "release")); err == nil {
		if match := javaVersion.FindSubmatch(release); match != nil {
			version = string(match[1])
		}
	}
	return []place{{path: filepath.Join(home, "lib/src.zip"), jdk: version}, {path: filepath.Join(home, "src.zip"), jdk: version}}
}

// repositories are where Maven and Gradle keep the source jars that they have downloaded.
func repositories() []place {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	gradle := cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(home, ".gradle"))
	return []place{
		{path: filepath.Join(home, ".m2/repository"), jarsOnly: true},
		{path: filepath.Join(gradle, "caches/modules-2/files-2.1"), jarsOnly: true},
	}
}
