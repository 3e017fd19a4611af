package nvidia

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"jprof/internal/cli/counters"
	"jprof/internal/testutil/counttest"
)

const answer = "0, 70.50, 1024, 81559, 35, 4, 31, 1980\n1, [N/A], 0, 4096, [Not Supported], 0, 40, 300\n"

func count(t *testing.T, script string) map[string]counters.Count {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	if script != "" {
		if err := os.WriteFile(filepath.Join(folder, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return counttest.During(t, New(), "gpu:::0:power,gpu:::*", func(*counters.Session) {})
}

func TestFixture(t *testing.T) {
	const query = "--query-gpu=index,power.draw,memory.used,memory.total,utilization.gpu,utilization.memory,temperature.gpu,clocks.sm --format=csv,noheader,nounits"
	counts := count(t, `test "$*" = "`+query+`" && echo "WARNING: infoROM is corrupted" && echo "`+answer+`"`)
	for name, want := range map[string]float64{"0:power": 70.5, "0:memory-used": 1 << 30, "0:load": 35, "1:temperature": 40} {
		if c := counts[name]; c.Err != nil || c.Value != want {
			t.Errorf("%s is %+v, want %v", name, c, want)
		}
	}
	counttest.Fails(t, counts["1:energy"], "[N/A]")
	counttest.Fails(t, counts["1:load"], "[Not Supported]")
}

func TestWithoutAGPU(t *testing.T) {
	counttest.Fails(t, count(t, "")["0:power"], "not on the PATH")
	counttest.Fails(t, count(t, "echo NVIDIA-SMI has failed; exit 9")["0:power"], "NVIDIA-SMI has failed")
	counttest.Fails(t, count(t, "echo No devices were found")["0:power"], "No devices")
}

func TestEnergyIsTheAreaBelowPower(t *testing.T) {
	m, start := meters{}, time.Now()
	_, _ = m.parse("0,100,0,0,0,0,0,0", start)
	_, _ = m.parse("0,300,0,0,0,0,0,0", start.Add(2*time.Second))
	all, err := m.parse("0,300,0,0,0,0,0,0", start.Add(3*time.Second))
	if err != nil || all[len(fields)].Value != 700 {
		t.Errorf("got %+v, %v", all, err)
	}
}

func TestRealGPU(t *testing.T) {
	if said, err := exec.Command("nvidia-smi", "--id=0", "--query-gpu=power.draw", "--format=csv").Output(); err != nil || bytes.Contains(said, []byte("N/A")) {
		t.Skipf("no GPU reports its power: %v %s", err, said)
	}
	counts := counttest.During(t, New(), "gpu:::0:memory-total,gpu:::0:memory-used,gpu:::0:power", func(*counters.Session) {})
	total, used, watts := counttest.Value(t, counts["0:memory-total"]), counttest.Value(t, counts["0:memory-used"]), counttest.Value(t, counts["0:power"])
	if total == 0 || used > total || watts <= 0 || watts > 2000 {
		t.Errorf("got %+v", counts)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(answer)
	f.Fuzz(func(t *testing.T, answer string) {
		all, _ := meters{}.parse(answer, time.Now())
		for _, r := range all {
			if r.Value < 0 || math.IsNaN(r.Value) || math.IsInf(r.Value, 0) {
				t.Errorf("got %+v", r)
			}
		}
	})
}
