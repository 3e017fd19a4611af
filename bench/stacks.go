package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// unpack extracts a folder of an archive, and writes the names of its sources to FOLDER.list.
func unpack(archive, folder, suffix string) {
	to := filepath.Join(scratch, folder)
	files := must(zip.OpenReader(archive))
	defer func() { _ = files.Close() }()
	check(os.RemoveAll(to))
	check(os.CopyFS(to, must(fs.Sub(files, folder))))
	var list strings.Builder
	check(filepath.WalkDir(to, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, suffix) {
			fmt.Fprintf(&list, "%q\n", path)
		}
		return err
	}))
	check(os.WriteFile(to+".list", []byte(list.String()), 0o666))
	check(os.RemoveAll(filepath.Join(scratch, "classes"))) // another user may have to write them
	check(os.MkdirAll(filepath.Join(scratch, "classes"), 0o777))
}

func unpackModule(module string) { unpack(filepath.Join(jdk, "lib", "src.zip"), module, ".java") }

func brokenStacks() {
	unpackModule("java.xml")
	unpack(must(filepath.Glob(programs + "/scala/*-sources.jar"))[0], "scala/collection", ".scala")
	heading("Stacks at 1 ms", "Program", "Samples", "Marked as broken", "Main thread's that reach `main`", "The same for async-profiler")
	for _, program := range []struct {
		name, main, input string
		args              []string
	}{
		{"javac on java.xml", "com.sun.tools.javac.Main.main", "", []string{
			"-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn", "--patch-module", "java.xml=java.xml", "-d", "classes", "@java.xml.list",
		}},
		{"scalac on scala.collection", "scala.tools.nsc.Main.main", "", []string{
			"-cp", programs + "/scala/*", "scala.tools.nsc.Main", "-usejavacp", "-nowarn", "-d", "classes", "@scala/collection.list",
		}},
		{"H2", "Program.main", "60\n", []string{"Program", "H2", "0"}},
		{"Lucene", "Program.main", "60\n", []string{"Program", "Lucene", "0"}},
	} {
		reaching := func(stacks jvmtest.Stacks, value string) float64 {
			return 100 * stacks.Where(func(s jvmtest.Stack) bool { return s.Has(program.main) && !s.Broken() }).Sum(value) / stacks.Sum(value)
		}
		ours := jprof("interval=1ms").run(program.input, program.args...).stacks.Where(func(s jvmtest.Stack) bool { return s.Kind == schema.JavaThread })
		theirs := asyncProfiler("event=cpu,interval=1ms").run(program.input, program.args...).stacks
		mainThread := theirs.With(program.main)[0].Thread
		fmt.Printf("| %s | %.0f | %.3f%% | %.2f%% | %.2f%% |\n", program.name, ours.Sum(schema.Samples),
			100*ours.Where(jvmtest.Stack.Broken).CPU()/ours.CPU(), reaching(ours.On("main"), schema.CPU), reaching(theirs.On(mainThread), schema.Samples))
	}
}
