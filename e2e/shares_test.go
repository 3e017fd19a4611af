package e2e

import (
	"math"
	"os"
	"strings"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

// split is the CPU time of Shares.first and Shares.second, as profiled and as the program measured it.
type split struct{ first, second, trueFirst, trueSecond, samples float64 }

func (s *split) add(p *jvmtest.Process) {
	stacks := p.Stacks()
	first, second := stacks.With("Shares.first"), stacks.With("Shares.second")
	s.first, s.second = s.first+first.CPU(), s.second+second.CPU()
	s.trueFirst, s.trueSecond = s.trueFirst+p.Truth("first"), s.trueSecond+p.Truth("second")
	s.samples += first.Sum("samples") + second.Sum("samples")
}

// errors gives the error of the first part's share in points, and of the total in percent.
func (s *split) errors() (share, total float64) {
	return 100 * (s.first/(s.first+s.second) - s.trueFirst/(s.trueFirst+s.trueSecond)),
		100 * ((s.first+s.second)/(s.trueFirst+s.trueSecond) - 1)
}

func shares(java jvmtest.Java, way, seconds string) jvmtest.Java {
	name, period, _ := strings.Cut(way, " ")
	java.Args = append(java.Args, "Shares", name, seconds, period)
	return java
}

// checkSplit passes a short run only if it is within half of the limits. Otherwise it pools longer
// runs, after which chance is far smaller than the limits and only a bias can exceed them.
func checkSplit(t *testing.T, java jvmtest.Java, way string, points, percent float64) {
	t.Helper()
	var s split
	var share, total float64
	for _, seconds := range []string{"1.5", "3", "6", "12"} {
		s.add(shares(java, way, seconds).Run(t))
		if share, total = s.errors(); math.Abs(share) <= points/2 && math.Abs(total) <= percent/2 {
			break
		}
	}
	t.Logf("share %+.2f points, total %+.2f%%, in %.0f samples", share, total, s.samples)
	if !(math.Abs(share) <= points && math.Abs(total) <= percent) {
		t.Errorf("the limits are %v points and %v%%", points, percent)
	}
}

func TestKnownSplit(t *testing.T) {
	for name, privilege := range map[string]jvmtest.Privilege{"own user": "", "ordinary user": jvmtest.Ordinary} {
		t.Run(name, func(t *testing.T) {
			checkSplit(t, jvmtest.Java{Options: "interval=1ms", Privilege: privilege}, "split", 2, 3)
		})
	}
}

var misleading = []string{"short", "periodic 4000", "kernel", "exceptions", "intrinsics"}

func TestMisleadingPrograms(t *testing.T) {
	for name, privilege := range privileges {
		for _, way := range append([]string{"periodic 1000", "crowd"}, misleading...) {
			t.Run(name+"/"+way, func(t *testing.T) {
				if way == "crowd" || way == "short" || way == "kernel" || strings.HasPrefix(way, "periodic") { // these mislead only timers
					jvmtest.Once(t)
				}
				checkSplit(t, jvmtest.Java{Options: "interval=1ms", Privilege: privilege}, way, 2, 6)
			})
		}
	}
}

// One run of 800 samples is off by 5 points about once in a thousand by chance alone, so this is for
// make accuracy, and not for CI.
func TestMisleadingProgramsAtDefaults(t *testing.T) {
	if os.Getenv("JPROF_ACCURACY") == "" {
		t.Skip("make accuracy runs this")
	}
	for name, privilege := range privileges {
		for _, way := range append([]string{"periodic 10000", "fixed 1500", "fixed 3500", "bursts", "chatty", "queue", "seldom"}, misleading...) {
			t.Run(name+"/"+way, func(t *testing.T) {
				var s split
				s.add(shares(jvmtest.Java{Privilege: privilege}, way, "8").Run(t))
				share, total := s.errors()
				t.Logf("share %+.2f points, total %+.2f%%, in %.0f samples", share, total, s.samples)
				limit := 5.0
				if strings.HasPrefix(way, "fixed") { // the job runs for only 40 intervals, so this is three standard deviations
					limit = 300 * math.Sqrt(0.25*0.75/s.samples)
				}
				if !(math.Abs(share) <= limit) {
					t.Errorf("the limit is %.0f points", limit)
				}
			})
		}
	}
}

// At the shortest interval, a timer that rode on the kernel's tick would take a fortieth of the samples.
func TestShortInterval(t *testing.T) {
	jvmtest.Once(t)
	for timer, java := range map[string]jvmtest.Java{
		"sampler": {Options: "interval=100us", Privilege: jvmtest.Contained}, "perf": {Options: "interval=100us,timer=perf"},
	} {
		t.Run(timer, func(t *testing.T) {
			jvmtest.Need(t, timer != "perf" || os.Geteuid() == 0, "root, for perf")
			p, stacks := shares(java, "split", "1").Run(t).Profile()
			stacks = stacks.With("Shares.alternate")
			if each := stacks.CPU() / stacks.Sum("samples"); !(each < 500e3) || !usedTimer(p, timer) {
				t.Errorf("a sample stands for %.0f us, and the comments are %q", each/1e3, p.Comments)
			}
		})
	}
}
