package api

import (
	"bufio"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jprof/internal/testutil/jvmtest"
)

// counts is the last row of each event in the CSV of jprof stat, by the name after sde:::.
type counts map[string]map[string]string

func readCounts(t *testing.T, text string) counts {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) == 0 {
		t.Fatalf("%v\n%s", err, text)
	}
	c := counts{}
	for _, row := range rows[1:] {
		cells := map[string]string{"all": strings.Join(row, ",")}
		for i, title := range rows[0] {
			cells[title] = row[i]
		}
		c[strings.TrimPrefix(row[slices.Index(rows[0], "event")], "sde:::")] = cells
	}
	return c
}

func (c counts) value(t *testing.T, event string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(c[event]["value"], 64)
	if err != nil {
		t.Errorf("%s has no value: %q", event, c[event]["all"])
	}
	return value
}

func (c counts) check(t *testing.T, want map[string]float64) {
	t.Helper()
	for event, value := range want {
		if got := c.value(t, event); got != value {
			t.Errorf("%s is %v, and not %v", event, got, value)
		}
	}
}

func (c counts) checkReason(t *testing.T, event, reason string) {
	t.Helper()
	if c[event]["value"] != "" || !strings.Contains(c[event]["all"], reason) {
		t.Errorf("%s is %q", event, c[event]["all"])
	}
}

func statCommand(t *testing.T, events string, command ...string) counts {
	t.Helper()
	c := jprof(append([]string{"stat", "--csv", "-o", "counts", "-e", events, "--"}, command...)...)
	c.Dir = t.TempDir()
	output(t, c)
	text, err := os.ReadFile(filepath.Join(c.Dir, "counts"))
	if files, _ := filepath.Glob(filepath.Join(c.Dir, "*.gz")); err != nil || len(files) > 0 {
		t.Fatalf("it wrote %q: %v", files, err)
	}
	return readCounts(t, string(text))
}

var shop = map[string]float64{
	"shop::orders": 1e6, "shop::refunds": 7, "shop::all": 1e6 + 7, "shop::twice": 14, "shop::queue": 2.5,
	"shop::latency:CNT": 1000, "shop::latency:SUM": 500500, "shop::latency:MIN": 1, "shop::latency:Q1": 250,
	"shop::latency:MED": 500, "shop::latency:Q3": 750, "shop::latency:MAX": 1000, "regions::deep:calls": 3, "regions::busy:calls": 1,
}

func TestLastValuesOfACommand(t *testing.T) {
	forThreadKinds(t, func(t *testing.T, kind string) {
		jdk := jvmtest.Use(t)
		c := statCommand(t, "SDE:::Shop::*,sde:::regions::*,sde:::regions::busy:minor-faults,sde:::shop::typo",
			jdk.Tool("java"), "-Djdk.virtualThreadScheduler.parallelism=1", "-cp", classPath(t), "Shop", kind)
		c.check(t, shop)
		c.check(t, map[string]float64{"shop::most": 1e6, "shop::wide:CNT": 5, "shop::wide:MED": 0, "shop::wide:MAX": 1e300})
		checkClose(t, "a negative quartile", c.value(t, "shop::wide:Q1"), -123456.7, 124)
		checkClose(t, "a small quartile", c.value(t, "shop::wide:Q3"), 0.001234, 0.0000013)
		c.checkReason(t, "shop::broken", "NumberFormatException")
		c.checkReason(t, "shop::unused:MED", "nothing has been recorded")
		c.checkReason(t, "shop::typo", "not found")
		checkClose(t, "page faults", c.value(t, "regions::busy:page-faults"), 5500, 500)
		if row := c["regions::busy:minor-faults"]; !strings.Contains(row["all"], "forbidden") && !strings.Contains(row["all"], "missing") {
			checkClose(t, "perf's minor faults", c.value(t, "regions::busy:minor-faults"), 5500, 500)
		}
		// A recursion counts once, and a thread that waits is not charged for its carrier.
		busy, deep := c.value(t, "regions::busy:cpu"), c.value(t, "regions::deep:cpu")
		if deep == 0 || deep > busy || busy > c.value(t, "regions::busy:wall") || c.value(t, "regions::idle:page-faults") > 1000 || c.value(t, "regions::idle:wall") < 50e6 {
			t.Errorf("the regions have %v", c)
		}
	})
}

func TestSeveralJVMsAndACallbackThatHangs(t *testing.T) {
	jdk := use(t)
	jdk.Since(t, 25)
	c := statCommand(t, "sde:::shop::*,sde:::slow::stuck", "sh", "-c", `mkdir a; (cd a; "$@") & "$@"; wait`, "sh", jdk.Tool("java"), "-cp", classPath(t), "Shop", "platform")
	c.check(t, map[string]float64{"shop::orders": 2e6, "shop::latency:MED": 500, "shop::latency:MED#2": 500})
	c.checkReason(t, "slow::stuck", "has not returned")
}

// statLive counts from before the program's work until end has made it exit.
func statLive(t *testing.T, end func(*jvmtest.Process)) counts {
	t.Helper()
	p := jvmtest.Java{NoAgent: true, Args: withAPI(t, "Shop", "platform", "wait")}.Start(t)
	p.Await("ready")
	var text strings.Builder
	stat := jprof("stat", "--csv", "-e", "sde:::shop::*,sde:::regions::*", strconv.Itoa(p.Cmd.Process.Pid))
	stat.Stdout = &text
	said, err := stat.StderrPipe()
	if err == nil {
		err = stat.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "counting") {
		t.Errorf("stat said %q", line)
	}
	end(p)
	p.Wait()
	_ = stat.Wait()
	return readCounts(t, text.String())
}

func TestALiveJVMUntilItExits(t *testing.T) {
	use(t)
	statLive(t, func(p *jvmtest.Process) {
		if list := output(t, jprof("events", "--jvm", strconv.Itoa(p.Cmd.Process.Pid), "sde")); !strings.Contains(list, "orders taken") {
			t.Error(list)
		}
		if err := os.WriteFile(filepath.Join(p.Dir, "go"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}).check(t, shop)
}

func TestIntervalsOfACommand(t *testing.T) {
	jdk := use(t)
	jdk.Since(t, 25)
	stat := jprof("stat", "--csv", "-o", "-", "--interval", "50ms", "-e", "sde:::shop::queue", "--", jdk.Tool("java"), "-cp", classPath(t), "Shop", "platform", "wait")
	stat.Dir = t.TempDir()
	rows, err := stat.StdoutPipe()
	if err == nil {
		err = stat.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	// The program goes on only once its gauge has been read.
	defer time.AfterFunc(time.Minute, func() { _ = stat.Process.Signal(syscall.SIGTERM) }).Stop()
	for lines := bufio.NewScanner(rows); lines.Scan(); {
		if strings.Contains(lines.Text(), ",2.5,") {
			_ = os.WriteFile(filepath.Join(stat.Dir, "go"), nil, 0o600) // without it, the command fails
		}
	}
	if err := stat.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAKilledJVMGivesNoZero(t *testing.T) {
	use(t).Since(t, 25)
	statLive(t, func(p *jvmtest.Process) { _ = p.Cmd.Process.Kill() }).checkReason(t, "shop::orders", "was killed")
}
