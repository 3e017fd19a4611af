package sources

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// put writes a file, or an archive of one entry for ARCHIVE!/ENTRY.
func put(t testing.TB, path, text string) {
	data := []byte(text)
	path, entry, zipped := strings.Cut(path, "!/")
	if zipped {
		var b bytes.Buffer
		archive := zip.NewWriter(&b)
		w, err := archive.Create(entry)
		if err == nil {
			_, err = w.Write(data)
		}
		if err := errors.Join(err, archive.Close()); err != nil {
			t.Fatal(err)
		}
		data = b.Bytes()
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestFind(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("HOME", root+"/.home")
	t.Setenv("GRADLE_USER_HOME", "")
	t.Setenv("JAVA_HOME", root+"/.jdk")
	put(t, ".jdk/release", "JAVA_VERSION=\"21.0.1\"\n")
	for _, decoy := range []string{"app/build/copy/a/App.java", "app/src/main/java/b/a/App.java", "src/main/java/x/Named.java", "secret.txt"} {
		put(t, decoy, "")
	}
	want := map[string]string{
		"a/App.java":          "app/src/main/java/a/App.java",
		"a/AppTest.java":      "app/src/test/java/a/AppTest.java",
		"a/Made.java":         "target/generated-sources/annotations/a/Made.java",
		"a/b/Tool.kt":         "tool/src/main/kotlin/Tool.kt",
		"Main.java":           "Main.java",
		"x/Named.java":        ".lib/named.jar!/x/Named.java",
		"java/util/List.java": root + "/.jdk/lib/src.zip!/java.base/java/util/List.java",
		"org/Lib.java":        root + "/.home/.m2/repository/org/lib/1/lib-1-sources.jar!/org/Lib.java",
		"org/Two.java":        root + "/.home/.gradle/caches/modules-2/files-2.1/org/two/1/f/two-1-sources.jar!/org/Two.java",
		root + "/.go/main.go": root + "/.go/main.go",
	}
	names := []string{"a/Missing.java", "secret.txt", root + "/secret.txt", "../Main.java"}
	refused := len(names)
	for name, origin := range want {
		put(t, origin, "\ufeffone\r\ntwo\rthree\n")
		names = append(names, name)
	}
	put(t, strings.ReplaceAll(want["org/Two.java"], "two-1", "two-2"), "")
	finder, err := NewFinder([]string{".lib/named.jar"}, "OpenJDK 64-Bit Server VM 25.0.3+9")
	if err != nil {
		t.Fatal(err)
	}
	found := finder.Find(names)
	for _, name := range names[:refused] {
		if found[name] != nil {
			t.Errorf("%s was found at %s", name, found[name].Origin)
		}
	}
	doubts := map[string]string{"java/util/List.java": "source of JDK 21.0.1", "org/Two.java": "two-2-sources.jar!/org/Two.java also fits"}
	for name, origin := range want {
		f := found[name]
		if f == nil || f.Origin != origin || !slices.Equal(f.Lines, []string{"one", "two", "three"}) ||
			!strings.Contains(f.Doubt, doubts[name]) || (f.Doubt == "") != (doubts[name] == "") {
			t.Errorf("%s: got %+v, want it from %s with the doubt %q", name, f, origin, doubts[name])
		}
	}
}

// A profile chooses the name, and anyone the archive.
func FuzzArchive(f *testing.F) {
	dir := f.TempDir()
	jar := filepath.Join(dir, "a-sources.jar")
	put(f, jar+"!/a/B.java", "\ufeffone\r\ntwo\r")
	seed, err := os.ReadFile(jar)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed, "a/B.java")
	f.Add(seed, "../a/../a/B.java")
	f.Fuzz(func(t *testing.T, archive []byte, name string) {
		put(t, jar, string(archive))
		name = strings.TrimLeft(name, "/") // an absolute name is looked up on disk
		found := (&Finder{places: []place{{path: dir}}}).Find([]string{name})[name]
		if found != nil && (!strings.HasPrefix(found.Origin, jar+"!/") || !isSource(name) || strings.ContainsAny(strings.Join(found.Lines, ""), "\r\n")) {
			t.Errorf("%q gives %+v", name, found)
		}
	})
}
