package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"jprof/internal/cli/report/diff"
)

var (
	pairCount = flag.Int("pairs", 20, "how many pairs of runs diff compares")
	interval  = flag.String("interval", "250us", "the interval of Grow's runs")
)

func jdkFile(name string) string { return filepath.Join(os.Getenv("JAVA_HOME"), name) }

// compare profiles a command, and compares that with the first run of its pair, which may be itself.
func (b bench) compare(run int, interval string, command ...string) (d diff.Diff, err error) {
	path := filepath.Join(b.dir, fmt.Sprint("run", run))
	if err := call(slices.Concat([]string{*jprof, "run", "--interval", interval, "-o", path, "--"}, command)...); err != nil {
		return d, err
	}
	out, err := exec.Command(*jprof, "diff", "--json", filepath.Join(b.dir, "run0"), path).Output()
	if err != nil {
		return d, err
	}
	return d, json.Unmarshal(out, &d)
}

// unchanged counts the pairs of runs of one command that diff flags. After each, it calls then.
func (b bench) unchanged(name, interval string, command []string, then func(pair int) error) error {
	var alarms, samples int
	for pair := range *pairCount {
		_, err1 := b.compare(0, interval, command...)
		d, err2 := b.compare(1, interval, command...)
		if err := errors.Join(err1, err2, then(pair)); err != nil {
			return err
		}
		alarms, samples = alarms+min(d.Flagged, 1), samples+int(d.Before.Samples)
	}
	fmt.Printf("diff flagged %d of %d pairs of unchanged runs of %s, of %d samples each\n", alarms, *pairCount, name, samples / *pairCount)
	return nil
}

// grow also runs Grow with each of its methods grown in turn.
func (b bench) grow() error {
	if err := call(jdkFile("bin/javac"), "-d", b.dir, "testdata/java/Grow.java"); err != nil {
		return err
	}
	command, methods, found := []string{jdkFile("bin/java"), "-cp", b.dir, "Grow", "1000"}, []string{"parse", "check", "solve", "write"}, 0
	if err := b.unchanged("Grow", *interval, command, func(pair int) error {
		grown := methods[pair%len(methods)]
		d, err := b.compare(2, *interval, slices.Concat(command, []string{grown})...)
		if slices.ContainsFunc(d.Rows, func(r diff.Row) bool { return r.Name == "Grow."+grown && r.Growth() > 0 }) {
			found++
		}
		return err
	}); err != nil {
		return err
	}
	fmt.Printf("diff found the method that grew by 10%% of the total in %d of %d pairs\n", found, *pairCount)
	return nil
}

// javac is a hard case: the JIT and the collector take most of its time, and differently in each run.
func (b bench) javac() error {
	const module = "java.net.http"
	archive, err := zip.OpenReader(jdkFile("lib/src.zip"))
	if err != nil {
		return err
	}
	sources := filepath.Join(b.dir, module)
	files, err := fs.Sub(archive, module)
	if err == nil {
		err = os.CopyFS(sources, files)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	command := []string{jdkFile("bin/javac"), "-nowarn", "--patch-module", module + "=" + sources, "-d", filepath.Join(b.dir, "classes")}
	if err := filepath.WalkDir(sources, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".java" && filepath.Base(path) != "module-info.java" {
			command = append(command, path)
		}
		return err
	}); err != nil {
		return err
	}
	return b.unchanged("javac", "1ms", command, func(int) error { return nil })
}
