// Package receivers sends profiles with build/bin/jprof to the real receiving code of Pyroscope and of
// the OpenTelemetry collector. It is a module of its own, so that the product's needs neither.
package receivers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/pprof/profile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jprof(args ...string) error {
	cmd := exec.Command("../../build/bin/jprof", args...)
	cmd.Env = append(os.Environ(), "JPROF_PUSH_TOKEN=", "OTEL_SERVICE_NAME=", "OTEL_RESOURCE_ATTRIBUTES=", "OTEL_EXPORTER_OTLP_HEADERS=")
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("jprof %v: %w\n%s", args, err, said)
	}
	return nil
}

// stackValues has the value of each sample type and stack.
type stackValues struct {
	withoutSystemNames bool

	mu     sync.Mutex
	values map[string]int64
}

// add knows a period by its end, which all its parts share.
func (l *stackValues) add(sampleType, unit string, end int64, stack []string, value int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values == nil {
		l.values = map[string]int64{}
	}
	if value != 0 {
		l.values[fmt.Sprint(sampleType, "/", unit, " ", end, " ", strings.Join(stack, ";"))] += value
	}
}

func (l *stackValues) frame(name, systemName, file string, line int64) string {
	if l.withoutSystemNames {
		systemName = ""
	}
	return fmt.Sprint(name, systemName, file, line)
}

func (l *stackValues) addProfile(p *profile.Profile) {
	for _, s := range p.Sample {
		var stack []string
		for _, location := range s.Location {
			for _, line := range location.Line {
				stack = append(stack, l.frame(line.Function.Name, line.Function.SystemName, line.Function.Filename, max(line.Line, 0)))
			}
		}
		for i, t := range p.SampleType {
			l.add(t.Type, t.Unit, p.TimeNanos+p.DurationNanos, stack, s.Value[i])
		}
	}
}

func (l *stackValues) equals(t *testing.T, want *stackValues, types ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := map[string]int64{}
	for key, v := range l.values {
		name, _, _ := strings.Cut(key, "/")
		totals[name] += v
	}
	t.Logf("%d stacks and types, with the totals %v", len(l.values), totals)
	if !maps.Equal(l.values, want.values) {
		t.Errorf("they differ from the %d in the files", len(want.values))
	}
	for _, name := range types {
		if totals[name] == 0 {
			t.Errorf("no %s has arrived", name)
		}
	}
}

var everyType = []string{
	"samples/count", "cpu/nanoseconds", "wall/nanoseconds", "alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes",
	"contentions/count", "delay/nanoseconds", "calls/count", "unused_objects/count", "unused_space/bytes", "page_faults/count", "energy_pkg/microjoules",
}

// madeUp has every type, a program's own labels, and more samples than one request takes.
func madeUp(path string) error {
	p := &profile.Profile{TimeNanos: 1_800_000_000e9, DurationNanos: 10e9, Period: 1e7, Mapping: []*profile.Mapping{{ID: 1, File: "java"}}}
	for _, name := range everyType {
		name, unit, _ := strings.Cut(name, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	p.PeriodType = p.SampleType[1]
	const frames, samples = 300, 17_000
	for i := range uint64(frames) {
		f := &profile.Function{ID: i + 1, Name: fmt.Sprint("app.Größe.m", i), SystemName: fmt.Sprint("m", i, "()V"), Filename: "app/Größe.java"}
		l := &profile.Location{ID: i + 1, Line: []profile.Line{{Function: f, Line: int64(i)}}}
		if i%2 == 1 {
			l.Mapping, l.Line = p.Mapping[0], append(l.Line, profile.Line{Function: p.Function[i/2], Line: 7})
		}
		p.Function, p.Location = append(p.Function, f), append(p.Location, l)
	}
	for i := range samples {
		s := &profile.Sample{
			Location: []*profile.Location{p.Location[i%frames], p.Location[i/frames]}, Value: make([]int64, len(p.SampleType)),
			Label: map[string][]string{"thread": {fmt.Sprint("worker-", i%200)}, "http.route": {fmt.Sprint("/item/", i%999)}},
		}
		s.Value[0], s.Value[1], s.Value[2+i%(len(s.Value)-2)] = 1, 1e7, int64(i)<<20
		p.Sample = append(p.Sample, s)
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(p.Write(f), f.Close())
}

const program = `public class Shop {
    static final java.util.List<byte[]> KEPT = new java.util.ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 15; round++) {
            Thread other = new Thread(() -> { synchronized (KEPT) { KEPT.add(new byte[1 << 20]); } });
            synchronized (KEPT) {
                other.start();
                while (other.getState() != Thread.State.BLOCKED) Thread.sleep(1);
                Thread.sleep(50);
            }
            other.join();
            System.gc();
        }
    }
}`

var folder string

// record has a real JVM compile and run a program, with every sampled event.
var record = sync.OnceValue(func() error {
	java, source := "java", filepath.Join(folder, "Shop.java")
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin/java")
	}
	return errors.Join(
		os.WriteFile(source, []byte(program), 0o600), madeUp(filepath.Join(folder, "made-up.pb.gz")),
		jprof("run", "--rotate=1s", "--interval=1ms", "--events=cpu+wall+alloc+live+lock", "-o", filepath.Join(folder, "shop"), "--", java, "-Xmx128m", source),
	)
})

func TestMain(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "jprof-receivers-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	m.Run()
}

// push sends the real JVM's periods and then the made-up profile, and compares every stack of each.
func push(t *testing.T, got *stackValues, flags ...string) {
	check(t, record())
	want := stackValues{withoutSystemNames: got.withoutSystemNames}
	var types []string
	for _, c := range []struct {
		pattern, argument string
		types             []string
	}{{"shop-*", "", everyType[:9]}, {"made-up.pb.gz", "made-up.pb.gz", everyType[9:]}} {
		paths, _ := filepath.Glob(filepath.Join(folder, c.pattern))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			check(t, err)
			p, err := profile.ParseData(data)
			check(t, err)
			want.addProfile(p)
		}
		for _, name := range c.types {
			types = append(types, name[:strings.IndexByte(name, '/')])
		}
		check(t, jprof(append([]string{"push", "--once", "--service=shop", "--label=deployment.environment=test", filepath.Join(folder, c.argument)}, flags...)...))
		got.equals(t, &want, types...)
	}
}
