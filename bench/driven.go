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
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// driven is a JVM that does a fixed amount of work on demand: a Program, or a Shop.
type driven struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
	rounds int

	clients   []*client
	latencies []float64 // nanoseconds
}

func drive(args ...string) *driven { return profiler{}.drive(0, args...) }

func (p profiler) drive(number int, args ...string) *driven {
	d := &driven{rounds: 1, cmd: p.java(filepath.Join(scratch, fmt.Sprint("output", number)), args...)}
	d.input, d.output, d.cmd.Stderr = must(d.cmd.StdinPipe()), bufio.NewScanner(must(d.cmd.StdoutPipe())), os.Stderr
	check(d.cmd.Start())
	return d
}

func (d *driven) pid() string { return strconv.Itoa(d.cmd.Process.Pid) }

func (d *driven) line() string {
	if !d.output.Scan() {
		check(fmt.Errorf("%v has ended", d.cmd))
	}
	return d.output.Text()
}

// work returns nanoseconds.
func (d *driven) work() float64 {
	if d.clients == nil {
		fmt.Fprintln(d.input, d.rounds)
		return must(strconv.ParseFloat(d.line(), 64))
	}
	var all sync.WaitGroup
	start := time.Now()
	for _, c := range d.clients {
		all.Go(c.ask)
	}
	all.Wait()
	elapsed := time.Since(start)
	for _, c := range d.clients {
		d.latencies = append(d.latencies, c.latencies[:]...)
	}
	return float64(elapsed)
}

func (d *driven) workFor(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
		d.work()
	}
}

// cpu reads the process's CPU clock.
func (d *driven) cpu() time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	check(unix.ClockGettime(int32(^d.cmd.Process.Pid<<3|schedulerClock), &now))
	return time.Duration(now.Nano())
}

// profilerCPU is the CPU time of jprof's or JFR's threads.
func (d *driven) profilerCPU() (sum time.Duration) {
	for _, thread := range must(procfs.AllThreads(d.cmd.Process.Pid)) {
		if name, _ := thread.Comm(); name == "jprof" || strings.HasPrefix(name, "JFR ") {
			times, _ := thread.Schedstat() // it may have ended
			sum += time.Duration(times.RunningNanoseconds)
		}
	}
	return sum
}

func (d *driven) end() {
	for _, c := range d.clients {
		check(c.Close())
	}
	check(d.input.Close())
	check(d.cmd.Wait())
}

// client sends its next request when it has the answer to the last.
type client struct {
	net.Conn
	answers   *bufio.Reader
	latencies [requestsToAClient]float64
}

const clientCount, requestsToAClient = 8, 125

func (d *driven) connect() {
	address := "127.0.0.1:" + d.line()
	for range clientCount {
		conn := must(net.Dial("tcp", address))
		d.clients = append(d.clients, &client{Conn: conn, answers: bufio.NewReader(conn)})
	}
}

func (c *client) ask() {
	for i := range c.latencies {
		start := time.Now()
		must(fmt.Fprintf(c, "GET /prices/%d HTTP/1.1\r\nHost: shop\r\n\r\n", i))
		body := must(http.ReadResponse(c.answers, nil)).Body
		must(io.Copy(io.Discard, body))
		check(body.Close())
		c.latencies[i] = float64(time.Since(start))
	}
}
