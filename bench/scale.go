package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"jprof/internal/cli/profile/load"
)

var agentUse = regexp.MustCompile(`(?s)cost: [^\n]*, (\S+) of a core.*memory: (\S+ MiB)`)

// scaling records each event, and times each command, on a service of a usual size and on one ten times as large.
func scaling() {
	const length = 10 * time.Second
	sizes, file := []string{"200", "2000"}, filepath.Join(scratch, "scale.pb.gz")
	flags := []string{
		"--events=cpu", "--interval=1ms", "--engine=safepoint", "--events=wall", "--events=alloc", "--events=live", "--events=lock", "--events=context-switches",
	}
	commands := []string{"ps", "start", "status", "dump", "stop"}
	uses, times := map[string]string{}, map[string]string{}
	for _, threads := range sizes {
		d, elapsed := drive("-Xmx512m", "-XX:+EnableDynamicAgentLoading", "Pool", threads), map[string][]float64{}
		d.line()
		pid := d.pid()
		timed := func(args ...string) {
			start := time.Now()
			jprofCommand(args...)
			elapsed[args[0]] = append(elapsed[args[0]], 1000*time.Since(start).Seconds())
		}
		for _, flag := range flags {
			timed("ps")
			timed("start", flag, pid)
			time.Sleep(length)
			timed("status", pid)
			timed("dump", "-o", file, pid)
			use := agentUse.FindStringSubmatch(strings.Join(must(load.File(file)).Comments, "\n"))
			uses[flag] += fmt.Sprintf(" %s, %s |", use[1], use[2])
			timed("stop", "-o", file, pid)
		}
		d.end()
		for _, command := range commands {
			times[command] += fmt.Sprintf(" %.0f ms |", median(elapsed[command]))
		}
	}
	table := func(title, column string, rows []string, cells map[string]string) {
		heading(title, column, sizes[0]+" threads", sizes[1]+" threads")
		for _, row := range rows {
			fmt.Printf("| `%s` |%s\n", row, cells[row])
		}
	}
	table("The agent's threads' share of a core, and its memory", "Flag", flags, uses)
	table("The median time of a command", "Command", commands, times)
}
