// Command trace measures exact tracing. make bench runs it from the top of the repository, with JAVA_HOME set, and it
// prints Markdown. Its arguments name the parts to run: path, memory, programs, javac, or one module on javac.
package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"jprof/internal/shared/options"
)

const (
	scratch = "build/bench/trace"
	profile = scratch + "/profile.pb.gz"
	module  = "java.naming" // that javac compiles
	javac   = "com.sun.tools.javac.*"
)

var jdk = os.Getenv("JAVA_HOME")

func main() {
	log.SetFlags(0)
	check(os.MkdirAll(scratch, 0o777))
	wants := func(part string) bool { return len(os.Args) == 1 || slices.Contains(os.Args[1:], part) }
	if wants("path") || wants("memory") {
		run("", jdk+"/bin/javac", "-d", scratch, "bench/trace/java/Events.java", "bench/trace/java/Garbage.java")
	}
	if wants("path") {
		eventPath()
	}
	if wants("memory") {
		memory()
	}
	if modules := slices.DeleteFunc(slices.Clone(options.TraceModules), func(m string) bool { return !wants("javac") && !wants(m) }); len(modules) > 0 {
		slowdowns(modules)
	}
	if wants("programs") {
		programs()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type result struct {
	output  string
	seconds float64
	peakMiB int64
}

func run(input string, command ...string) result {
	cmd, start := exec.Command(command[0], command[1:]...), time.Now()
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), os.Stderr
	out, err := cmd.Output()
	check(err)
	return result{string(out), time.Since(start).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}

// java traces if there are options.
func java(options, input string, args ...string) result {
	if options != "" {
		args = append([]string{"-agentpath:build/lib/libjprof.so=file=" + profile + "," + options}, args...)
	}
	return run(input, append([]string{jdk + "/bin/java"}, args...)...)
}

func eventPath() {
	library, err := filepath.Abs(scratch + "/libdirect.so")
	check(err)
	run("", "go", "build", "-buildmode=c-shared", "-o", library, "./bench/trace/direct")
	each := func(r result) float64 {
		ns, err := strconv.ParseFloat(strings.TrimSpace(r.output), 64)
		check(err)
		return ns
	}
	buffered := each(java("trace=values", "", "-cp", scratch, "Events"))
	direct := each(java("", "", "--enable-native-access=ALL-UNNAMED", "-cp", scratch, "Events", library))
	fmt.Printf("\nAn event takes %.1f ns through the buffers and %.1f ns by a JNI call: %.1f times as fast.\n", buffered, direct, direct/buffered)
}

func memory() {
	fmt.Printf("\nPeak resident MiB with a heap of 32 MiB\n\n| Objects | untraced | lazy | deps |\n|---|---|---|---|\n")
	for _, millions := range []string{"3", "30"} {
		fmt.Printf("| %s million |", millions)
		for _, options := range []string{"", "trace=lazy", "trace=deps"} {
			fmt.Printf(" %d |", java(options, "", "-Xmx32m", "-cp", scratch, "Garbage", millions).peakMiB)
		}
		fmt.Println()
	}
}

// compilation unpacks the module's sources, and gives the arguments that compile them.
func compilation() []string {
	sources, err := zip.OpenReader(jdk + "/lib/src.zip")
	check(err)
	files, err := fs.Sub(sources, module)
	check(err)
	folder := scratch + "/" + module
	check(os.RemoveAll(folder))
	check(os.CopyFS(folder, files))
	args := []string{"-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn", "-proc:none", "--patch-module", module + "=" + folder, "-d", scratch + "/classes"}
	check(fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".java") && path != "module-info.java" {
			args = append(args, folder+"/"+path)
		}
		return err
	}))
	return args
}

func slowdowns(modules []string) {
	args := compilation()
	median := func(options string) result {
		all := []result{java(options, "", args...), java(options, "", args...), java(options, "", args...)}
		slices.SortFunc(all, func(a, b result) int { return int(1e6 * (a.seconds - b.seconds)) })
		return all[1]
	}
	plain := median("")
	fmt.Printf("\njavac compiles %s, from launch to exit; the median of 3\n\n| Module | Seconds | Slowdown | Peak MiB |\n|---|---|---|---|\n", module)
	fmt.Printf("| none | %.2f | | %d |\n", plain.seconds, plain.peakMiB)
	for _, m := range modules {
		r := median("trace=" + m + ",include=" + javac)
		fmt.Printf("| `%s` | %.2f | %.2fx | %d |\n", m, r.seconds, r.seconds/plain.seconds, r.peakMiB)
	}
}

// programs runs in a small heap, since an object's death is seen only at a collection.
func programs() {
	driven := []string{"-cp", "build/programs/classes:build/programs/lib/*", "Program"}
	for _, p := range []struct {
		name, include string
		args          []string
	}{{"javac", javac, compilation()}, {"H2", "org.h2.*", append(driven, "H2", "0")}, {"Lucene", "org.apache.lucene.*", append(driven, "Lucene", "0")}} {
		java("trace=lazy,include="+p.include, "1\n", append([]string{"-Xmn16m"}, p.args...)...)
		fmt.Printf("\n%s\n\n```\n%s```\n", p.name, run("", "build/bin/jprof", "trace", "-n", "5", profile).output)
	}
}
