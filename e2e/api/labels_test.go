package api

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// checkSplit knows the truth from the calls: each endpoint's work also passes a method of its own.
func checkSplit(t *testing.T, stacks jvmtest.Stacks, leastRight float64) {
	t.Helper()
	work := stacks.With("Endpoints.handle")
	cart, search := labelled(work, "endpoint", "/cart"), labelled(work, "endpoint", "/search")
	checkClose(t, "the share of /cart", 100*cart.CPU()/work.CPU(), 100*work.With("Endpoints.cart").CPU()/work.CPU(), 3)
	checkClose(t, "the share with the right label", 100*(cart.With("Endpoints.cart").CPU()+search.With("Endpoints.search").CPU())/work.CPU(), 100, 100-leastRight)
	if os.Getenv("JPROF_ACCURACY") != "" {
		checkClose(t, "the share of /cart, against that of its work", 100*cart.CPU()/work.CPU(), 75, 3)
	}
}

func seconds() string {
	if os.Getenv("JPROF_ACCURACY") != "" {
		return "4"
	}
	return "0.6"
}

func TestEndpointsThatShareTheirCode(t *testing.T) {
	forThreadKinds(t, func(t *testing.T, kind string) {
		p := jvmtest.Java{Options: "interval=1ms", Args: withAPI(t, "Endpoints", "split", kind, seconds())}.Run(t)
		checkSplit(t, p.Stacks(), 99)
		top := output(t, jprof("top", "--by", "label:endpoint", filepath.Join(p.Dir, "profile.pb.gz")))
		if !strings.Contains(top, "  /cart\n") || !strings.Contains(top, "  /search\n") {
			t.Error(top)
		}
	})
}

func TestLabelsWithOtherEnginesAndCollectors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		since int
		java  jvmtest.Java
	}{
		"sampler":   {25, jvmtest.Java{Privilege: jvmtest.Contained, Options: "interval=1ms", Args: withAPI(t, "Endpoints", "split", "virtual", seconds())}},
		"safepoint": {25, jvmtest.Java{Options: "interval=1ms,engine=safepoint", Args: withAPI(t, "Endpoints", "split", "platform", seconds())}},
		"ZGC":       {21, jvmtest.Java{Options: "interval=1ms", Args: withAPI(t, "-XX:+UseZGC", "Endpoints", "split", "virtual", seconds(), "collect")}},
	} {
		t.Run(name, func(t *testing.T) {
			use(t).Since(t, c.since)
			checkSplit(t, c.java.Run(t).Stacks(), 97)
		})
	}
}

// ZGC moves the thread's object, and soon uses the memory again, while nothing mends the carrier's reference to it.
func TestALongMountUnderZGC(t *testing.T) {
	use(t).Since(t, 21)
	work := jvmtest.Java{Options: "interval=2ms", Args: withAPI(t, "-XX:+UseZGC", "-Xmx128m", "Endpoints", "churn")}.Run(t).Stacks().With("Endpoints.churn")
	checkClose(t, "the share with the label", 100*labelled(work, "job", "churn").CPU()/work.CPU(), 100, 10)
}

func TestEveryKindOfSampleHasLabels(t *testing.T) {
	forThreadKinds(t, func(t *testing.T, kind string) {
		p := jvmtest.Java{Options: "events=cpu+wall+alloc+lock+page-faults,interval=2ms", Args: withAPI(t, "Endpoints", "kinds", kind)}.Run(t)
		// JDK 21 makes the carrier the current thread for a part of each park.
		work := p.Stacks().With("Endpoints.everything").On("worker")
		types := []string{schema.CPU, schema.Wall, schema.Delay}
		if jvmtest.Use(t).Version >= 11 {
			types = append(types, schema.AllocSpace)
		}
		if !strings.Contains(p.Stderr.String(), "cannot sample page-faults") {
			types = append(types, "page_faults")
		}
		for _, name := range types {
			checkClose(t, name+" with the label, in percent", 100*labelled(work, "endpoint", "/kinds").Sum(name)/work.Sum(name), 100, 5)
		}
		if labelled(labelled(work, "endpoint", "/kinds"), schema.StateLabel, schema.Sleeping).Sum(schema.Wall) == 0 {
			t.Errorf("the last wait has no label: %v", work)
		}
	})
}

func TestScopes(t *testing.T) {
	t.Parallel()
	// The second has the JVM walk the stacks, as it does wherever jprof cannot.
	for _, options := range []string{"interval=1ms", "interval=1ms,engine=safepoint,stacks=jvmti"} {
		t.Run(options, func(t *testing.T) {
			use(t)
			stacks := jvmtest.Java{Options: options, Args: withAPI(t, "Endpoints", "scopes")}.Run(t).Stacks()
			outer := map[string][]string{"endpoint": {"/outer"}, "app.state": {"naïve 😀"}}
			sizes := map[string][]string{}
			for _, size := range []int{1, 3, 4, 5, 8, 9, 12, 13, 16, 17, 53, 54, 55, 56, 57, 61} {
				sizes[strconv.Itoa(size)] = []string{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"[:size]}
			}
			for method, want := range map[string]map[string][]string{
				"inner": {"endpoint": {"/inner"}}, "outer": outer, "carried": outer, "none": {}, "sizes": sizes,
				"cut": {"long": {"x" + strings.Repeat("😀", 99)}},
			} {
				samples := stacks.With("Endpoints." + method)
				right := samples.Where(func(s jvmtest.Stack) bool {
					own := maps.Clone(s.Sample.Label)
					maps.DeleteFunc(own, func(key string, _ []string) bool { return slices.Contains(schema.Labels, key) })
					return reflect.DeepEqual(own, want)
				})
				// The JVM takes a stack a moment after the labels are read, which may be wrong at a method's start.
				if wrong := samples.Sum(schema.Samples) - right.Sum(schema.Samples); len(right) == 0 || wrong > 1 {
					t.Errorf("%v of %v samples in %s lack %q", wrong, samples.Sum(schema.Samples), method, want)
				}
			}
		})
	}
}

func TestAttachFindsOpenScopesInEveryLoader(t *testing.T) {
	use(t)
	p := jvmtest.Java{NoAgent: true, Args: withAPI(t, "Endpoints", "loaders")}.Start(t)
	p.Await("ready")
	pid, file := strconv.Itoa(p.Cmd.Process.Pid), filepath.Join(p.Dir, "attached.pb.gz")
	// The first recording may end before the agent has looked through the classes.
	for range 20 {
		output(t, jprof("attach", "--interval", "1ms", "--duration", "200ms", "-o", file, pid))
		_, stacks := jvmtest.Read(t, file)
		if work := stacks.With("Endpoints.forever"); labelled(labelled(work, "job", "nightly"), "loader", "application").CPU() > work.CPU()/2 {
			return
		}
	}
	t.Errorf("the samples never had both labels\n%s", &p.Stderr)
}

func TestStartDumpAndStop(t *testing.T) {
	use(t)
	p := jvmtest.Java{Options: "listen", Args: withAPI(t, "Endpoints", "control")}.Run(t)
	if want := "present true, stop false, bad false\nstart true, again false\ndump true, nowhere false\nstop true, written true\n"; p.Stdout.String() != want {
		t.Errorf("it said\n%s%s", &p.Stdout, &p.Stderr)
	}
	for _, cause := range []string{"nothing is being recorded", `there is no event "cpus"`, "running already", "cannot write"} {
		if !strings.Contains(p.Stderr.String(), cause) {
			t.Errorf("%q is missing from\n%s", cause, &p.Stderr)
		}
	}
	for file, want := range map[string][]string{"part.pb.gz": {"inner"}, "whole.pb.gz": {"inner", "outer"}} {
		_, stacks := jvmtest.Read(t, filepath.Join(p.Dir, file))
		got := slices.DeleteFunc([]string{"none", "inner", "outer", "cut"}, func(m string) bool { return len(stacks.With("Endpoints."+m)) == 0 })
		if !slices.Equal(got, want) {
			t.Errorf("%s has %q", file, got)
		}
	}
}

func TestWithoutTheAgent(t *testing.T) {
	use(t)
	p := jvmtest.Java{NoAgent: true, Args: withAPI(t, "Endpoints", "control")}.Run(t)
	files, _ := os.ReadDir(p.Dir)
	if strings.Contains(p.Stdout.String(), "true") || p.Stderr.String() != "" || len(files) > 0 {
		t.Errorf("it wrote %v, and said\n%s%s", files, &p.Stdout, &p.Stderr)
	}
}
