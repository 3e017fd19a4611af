package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
)

// jvm is a program that works without a pause, until it is ended.
type jvm struct {
	cmd     *exec.Cmd
	clients sync.WaitGroup

	mu        sync.Mutex
	latencies []time.Duration
}

// startWarm returns when the program has worked for the length of the warm-up.
func startWarm(program, scratch string, flags ...string) (*jvm, error) {
	sources, _ := filepath.Glob("testdata/java/*.java")
	args := map[string][]string{
		"javac": append([]string{"Warm", "-proc:none", "-nowarn", "-d", scratch}, sources...),
		"H2":    {"Program", "H2", "0"},
		"Netty": {"Shop", "Netty"},
	}[program]
	common := []string{"-Xms512m", "-Xmx512m", "-Xmn128m", "-Djava.util.logging.config.file=/dev/null", "-cp", "build/programs/classes:build/programs/lib/*"}
	j := &jvm{cmd: exec.Command(filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java"), slices.Concat(flags, common, args)...)}
	input, err := j.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := j.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := j.cmd.Start(); err != nil {
		return nil, err
	}
	switch program {
	case "H2":
		_, err = fmt.Fprintln(input, 1<<30) // rounds
	case "Netty":
		err = j.connect(output)
	}
	if err != nil {
		j.end()
		return nil, err
	}
	time.Sleep(*warm)
	return j, nil
}

// connect starts the clients. Each sends its next request when it has the answer to the last.
func (j *jvm) connect(output io.Reader) error {
	const clients = 8
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the service has printed no port: %w", err)
	}
	for range clients {
		conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(port))
		if err != nil {
			return err
		}
		j.clients.Go(func() { j.ask(conn) })
	}
	return nil
}

// ask returns when the service has gone.
func (j *jvm) ask(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	answers := bufio.NewReader(conn)
	for i := 0; ; i++ {
		start := time.Now()
		_, _ = fmt.Fprintf(conn, "GET /prices/%d HTTP/1.1\r\nHost: shop\r\n\r\n", i%125)
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, answer.Body)
		_ = answer.Body.Close()
		latency := time.Since(start)
		j.mu.Lock()
		j.latencies = append(j.latencies, latency)
		j.mu.Unlock()
	}
}

// takeLatencies gives those since the last call.
func (j *jvm) takeLatencies() []time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	taken := j.latencies
	j.latencies = make([]time.Duration, 0, 2*len(taken))
	return taken
}

func (j *jvm) attach(file string) (*profile.Profile, error) {
	cmd := exec.Command("build/bin/jprof", "attach", fmt.Sprint(j.cmd.Process.Pid), "--duration", record.String(), "--interval", interval.String(), "-o", file)
	if said, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("jprof attach: %w\n%s", err, said)
	}
	return load.File(file)
}

func (j *jvm) end() {
	_ = j.cmd.Process.Signal(syscall.SIGTERM)
	_ = j.cmd.Wait()
	j.clients.Wait()
}
