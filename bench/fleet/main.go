// Command fleet measures what one pusher costs for 50 JVMs, and how long a scrape of serve takes. Run
// it from the top of the repository, after make. JAVA_HOME chooses the JDK.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"jprof/internal/cli/profile/load"
	"jprof/internal/testutil/reporttest"
)

const (
	jprof  = "build/bin/jprof"
	period = 10 * time.Second
)

var (
	jvms    = flag.Int("jvms", 50, "how many to follow")
	periods = flag.Int("periods", 2, "how many to measure in each case")

	dir     string
	running []*exec.Cmd
)

func main() {
	flag.Parse()
	dir = must(os.MkdirTemp("", "jprof-bench-"))
	defer func() {
		for _, cmd := range running {
			end(cmd, syscall.SIGTERM)
		}
		_ = os.RemoveAll(dir)
	}()
	sources := must(filepath.Glob("testdata/java/*.java"))
	must(exec.Command(tool("javac"), append([]string{"-d", dir}, sources...)...).Output())
	javac := slices.Concat([]string{"Warm", "-proc:none", "-d", must(os.MkdirTemp(dir, ""))}, sources)
	cpu, all := scrapes(javac, "cpu"), scrapes(javac, "cpu+alloc+live+lock")
	var requests, bytes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		requests.Add(1)
		bytes.Add(size)
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
	}))
	defer server.Close()
	large(server.URL)

	var pids []string
	for range *jvms {
		pids = append(pids, java("-Xint", "-Xmx16m", "-XX:+UseSerialGC", "Service", "idle"))
	}
	for _, c := range []struct {
		name, protocol string
		file           []byte
	}{{"idle JVMs", "pyroscope", nil}, {"javac, cpu", "pyroscope", cpu}, {"javac, cpu", "otlp", cpu}, {"javac, four events", "pyroscope", all}} {
		pusher, folders := follow(server.URL, c.protocol, pids)
		proc := must(procfs.NewProc(pusher.Process.Pid))
		began, before, requestsBefore, bytesBefore := time.Now(), must(proc.Stat()), requests.Load(), bytes.Load()
		// Each JVM's folder also gets a busy JVM's period, as two cores cannot run 50 of those.
		for i := range *periods * len(folders) {
			if temporary := filepath.Join(folders[i%len(folders)], ".copy"); c.file != nil {
				check(os.WriteFile(temporary, c.file, 0o600))
				check(os.Rename(temporary, filepath.Join(filepath.Dir(temporary), fmt.Sprintf("busy-20270101T000000Z-0000-%06d.pb.gz", i))))
			}
			time.Sleep(time.Until(began.Add(period * time.Duration(i+1) / time.Duration(len(folders)))))
		}
		for c.file != nil && slices.ContainsFunc(folders, func(f string) bool { return len(must(filepath.Glob(f+"/busy-*"))) > 0 }) {
			time.Sleep(10 * time.Millisecond)
		}
		after, seconds := must(proc.Stat()), float64(*periods)*period.Seconds()
		fmt.Printf("push, %s, %s: %.1f%% of a core, %d MiB, %.1f requests and %.0f KB a second; the last had arrived %v after its time\n", c.name, c.protocol,
			100*(after.CPUTime()-before.CPUTime())/seconds, after.ResidentMemory()>>20, float64(requests.Load()-requestsBefore)/seconds,
			float64(bytes.Load()-bytesBefore)/seconds/1e3, (time.Since(began) - time.Duration(*periods)*period).Round(100*time.Millisecond))
		end(pusher, syscall.SIGINT)
	}
}

// scrapes gives a JVM's first period, in which its compilers are busy too, and then times requests.
func scrapes(program []string, events string) []byte {
	pid := java(program...)
	jvm := running[len(running)-1]
	defer end(jvm, syscall.SIGTERM)
	said := start(exec.Command(jprof, "serve", "--listen=0", "--events", events, pid))
	said.Scan()
	url := regexp.MustCompile(`http://\S+`).FindString(said.Text())
	get := func(path string) []byte {
		response := must(http.Get(url + path))
		defer func() { _ = response.Body.Close() }()
		return must(io.ReadAll(response.Body))
	}
	file := get(fmt.Sprint("all?seconds=", period.Seconds()))
	var times []time.Duration
	for range 11 {
		began := time.Now()
		get("all")
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	fmt.Printf("javac, %s: a period has %d stacks in %d KB; a scrape of all takes %v\n", events, len(must(load.Parse(file)).Sample), len(file)/1000, times[5].Round(time.Millisecond))
	return file
}

func large(url string) {
	for _, stacks := range []int{20_000, 200_000} {
		file := must(os.Create(filepath.Join(dir, "large.pb.gz")))
		check(reporttest.Large(stacks).Write(file))
		check(file.Close())
		cmd, began := exec.Command(jprof, "push", "--to", url, file.Name()), time.Now()
		check(cmd.Run())
		fmt.Printf("push, one file of %d stacks: %v\n", stacks, time.Since(began).Round(time.Millisecond))
	}
}

// follow returns when the pusher has every JVM, with their folders.
func follow(url, protocol string, pids []string) (pusher *exec.Cmd, folders []string) {
	pusher = exec.Command(jprof, append([]string{"push", "--to", url, "--protocol", protocol}, pids...)...)
	said := start(pusher)
	for _, pid := range pids {
		if !said.Scan() || !strings.Contains(said.Text(), "following") {
			log.Panic(said.Text())
		}
		folders = append(folders, regexp.MustCompile(`/tmp/jprof-[\d-]+`).FindString(string(must(exec.Command(jprof, "status", pid).Output()))))
	}
	return pusher, folders
}

func tool(name string) string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", name)
	}
	return name
}

// java returns the process id when the program has printed a line.
func java(args ...string) string {
	cmd := exec.Command(tool("java"), append([]string{"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+EnableDynamicAgentLoading", "-cp", dir}, args...)...)
	start(cmd).Scan()
	return strconv.Itoa(cmd.Process.Pid)
}

func start(cmd *exec.Cmd) *bufio.Scanner {
	said := must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	check(cmd.Start())
	running = append(running, cmd)
	return bufio.NewScanner(said)
}

func end(cmd *exec.Cmd, signal os.Signal) {
	_ = cmd.Process.Signal(signal)
	_ = cmd.Wait()
}

func check(err error) {
	if err != nil {
		log.Panic(err) // so that the JVMs are ended
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
