//go:build recipes

// Package recipes runs the commands of docs/deploy.md on a small project, with build/bin/jprof. It needs
// Maven, which downloads its plugins and JMH: go test -tags recipes ./e2e/recipes
package recipes

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestRecipesKeepTheProjectsOwnFlags(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	docs, err := os.ReadFile(filepath.Join(root, "docs/deploy.md"))
	if err != nil {
		t.Fatal(err)
	}
	project := t.TempDir()
	if err := os.CopyFS(project, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	shell := func(script string) (string, error) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = project, append(os.Environ(), "PATH="+filepath.Join(root, "build/bin")+":"+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := shell("mvn -B -q package -DskipTests"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, heading := range []string{"Maven", "JMH"} {
		t.Run(heading, func(t *testing.T) {
			recipe := regexp.MustCompile(`(?s)\n## ` + heading + `\n.*?\n((?:    [^\n]*\n)+)`).FindSubmatch(docs)
			if recipe == nil {
				t.Fatal("the page has no such recipe")
			}
			out, err := shell(string(recipe[1]))
			if err != nil || strings.Contains(out, "the flag is lost") || !regexp.MustCompile(`%  shop\.Sum\.add\n`).MatchString(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
