package report_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
	"jprof/internal/testutil/reporttest"
)

func TestTopEqualsPprof(t *testing.T) {
	var ours, dropping, cpu, heap bytes.Buffer
	runtime.MemProfileRate = 4096
	if err := pprof.StartCPUProfile(&cpu); err != nil {
		t.Fatal(err)
	}
	p := reporttest.Large(2000)
	for start := cpuTime(t); cpuTime(t)-start < 300*time.Millisecond; {
		reporttest.Large(200)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	err := errors.Join(p.Write(&ours), pprof.Lookup("allocs").WriteTo(&heap, 0))
	p.DropFrames = `app\.p3\..*`
	if err := errors.Join(err, p.Write(&dropping)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		data      bytes.Buffer
		selection model.Selection
		flags     []string
	}{
		"ours":           {ours, model.Selection{}, []string{"-unit=ns"}},
		"ours, counts":   {ours, model.Selection{Type: "samples"}, []string{"-sample_index=samples"}},
		"dropped frames": {dropping, model.Selection{}, []string{"-unit=ns"}},
		"filtered": {ours, model.Selection{Focus: regexp.MustCompile("m12.$"), Ignore: regexp.MustCompile("m77$")},
			[]string{"-unit=ns", "-focus=m12.$", "-ignore=m77$"}},
		"Go's CPU":  {cpu, model.Selection{}, []string{"-unit=ns"}},
		"Go's heap": {heap, model.Selection{}, []string{"-unit=B"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "profile.pb.gz")
			if err := os.WriteFile(path, c.data.Bytes(), 0o600); err != nil {
				t.Fatal(err)
			}
			p, err := load.File(path)
			if err != nil {
				t.Fatal(err)
			}
			m, err := model.New(p, c.selection)
			if err != nil {
				t.Fatal(err)
			}
			reporttest.EqualsPprof(t, report.NewTop(m, model.ByMethod, false, 0), append(c.flags, path)...)
		})
	}
}

func cpuTime(t *testing.T) time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		t.Fatal(err)
	}
	return time.Duration(now.Nano())
}

func TestDeepTreeFitsTheTerminal(t *testing.T) {
	var lines []string
	for depth := range 300 {
		lines = append(lines, strings.Repeat("com.example.deep.Recursion.descend;", depth)+"com.example.deep.Recursion.leaf 1")
	}
	var b strings.Builder
	out := display.New(&b)
	out.Width = 80
	report.NewTree(reporttest.Collapsed(t, lines...), model.ByMethod, false, 0).Text(out)
	if err := out.Flush(); err != nil || strings.Count(b.String(), "Recursion.leaf") != 300 {
		t.Fatalf("%v:\n%s", err, b.String())
	}
	for line := range strings.SplitSeq(b.String(), "\n") {
		if len([]rune(line)) > 80 {
			t.Fatalf("too wide: %s", line)
		}
	}
}
