package powercap

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"jprof/internal/cli/counters"
	"jprof/internal/testutil/counttest"
)

// machine has a package that draws 100 W, and whose counter wraps at 250 J.
type machine struct{ start time.Time }

func (m machine) Open(name string) (fs.File, error) {
	if strings.HasSuffix(name, "intel-rapl:1/energy_uj") {
		return nil, fs.ErrPermission
	}
	root := fstest.MapFS{}
	for path, text := range map[string]string{
		"intel-rapl/enabled": "1",
		"intel-rapl:0/name":  "package-0", "intel-rapl:0/max_energy_range_uj": "250000000",
		"intel-rapl:0/energy_uj": strconv.FormatInt((200e6+100*time.Since(m.start).Microseconds())%250e6, 10),
		"intel-rapl:0:1/name":    "dram", "intel-rapl:0:1/energy_uj": "7",
		"intel-rapl:1/name": "package-1", "intel-rapl:1/energy_uj": "7",
		"intel-rapl-mmio:0/name": "package-0", "intel-rapl-mmio:0/energy_uj": "",
	} {
		root[folder+"/"+path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return root.Open(name)
}

func TestManyWrapsBetweenTwoReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := counttest.During(t, New(machine{time.Now()}), "powercap:::*", func(*counters.Session) { time.Sleep(time.Minute) })
		if c := counts["package-0"]; c.Value != 6000 || c.Unit != "J" || c.Err != nil {
			t.Errorf("100 W for a minute gave %+v", c)
		}
		if c, ok := counts["package-0:dram"]; !ok || c.Value != 0 || c.Err != nil {
			t.Errorf("a counter that stands still gave %+v", c)
		}
		counttest.Fails(t, counts["package-1"], "forbidden: only root")
		counttest.Fails(t, counts["intel-rapl-mmio:package-0"], "cannot read")
	})
}

func TestWithoutZones(t *testing.T) {
	counttest.Fails(t, counttest.During(t, New(fstest.MapFS{}), "powercap:::package-0", func(*counters.Session) {})["package-0"], "missing")
}

func TestRealZones(t *testing.T) {
	counttest.NeedFile(t, "/sys/class/powercap/intel-rapl:0/energy_uj")
	c := New(os.DirFS("/"))
	first := c.List(0)[0]
	start := time.Now()
	for _, count := range counttest.During(t, c, first.Name, func(*counters.Session) { time.Sleep(300 * time.Millisecond) }) {
		if watts := counttest.Value(t, count) / time.Since(start).Seconds(); watts <= 0 || watts > 2000 {
			t.Errorf("%s draws %v W", count.Name, watts)
		}
	}
}
