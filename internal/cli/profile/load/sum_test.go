package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/reporttest"
)

func TestGaugesComeFromTheLastPeriodOfEachProcess(t *testing.T) {
	const stacks = 5000 // so that the sum merges several times
	original := reporttest.Large(stacks)
	original.SampleType[0] = &profile.ValueType{Type: schema.InuseSpace, Unit: "bytes"}
	var sum Sum
	for _, pid := range []int{1, 2} {
		for _, period := range []int64{2, 5, 1, 3} {
			p := original.Copy()
			p.Comments, p.TimeNanos, p.DurationNanos = []string{fmt.Sprint("pid: ", pid), "pid-space: here"}, period*10, 10
			for _, s := range p.Sample {
				s.Value = []int64{period, 1}
			}
			if err := sum.Add("", p); err != nil {
				t.Fatal(err)
			}
		}
	}
	p, err := sum.Profile()
	if err != nil {
		t.Fatal(err)
	}
	if all := jvmtest.StacksOf(p); all.Sum(schema.InuseSpace) != 2*5*stacks || all.CPU() != 8*stacks || p.TimeNanos != 10 {
		t.Errorf("%v bytes are in use, after %v ns from %d", all.Sum(schema.InuseSpace), all.CPU(), p.TimeNanos)
	}
}

func TestSumsPast64BitsAreRefused(t *testing.T) {
	const half = "a 4611686018427387904\n"
	if _, err := Parse([]byte(half + half)); !strings.Contains(fmt.Sprint(err), "64 bits") {
		t.Errorf("one file gives %v", err)
	}
	for name, c := range map[string]struct{ value, duration int64 }{"values": {1 << 62, 1}, "negative values": {-1 << 62, 1}, "durations": {1, 1 << 62}} {
		var sum Sum
		add := func() error {
			p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}})
			p.Sample[0].Value[1], p.DurationNanos = c.value, c.duration
			return sum.Add("b.pb.gz", p)
		}
		if first, second := add(), add(); first != nil || !strings.Contains(fmt.Sprint(second), "64 bits") {
			t.Errorf("%s give %v, and then %v", name, first, second)
		}
	}
}
