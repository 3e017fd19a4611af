package trace

import (
	"path/filepath"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

const threads, n = 3, 1000 // as in Known.java

var answers = map[string]func(results){
	schema.CallsModule: func(r results) {
		r.has(schema.Calls, map[string]int64{
			"fib calls worker": threads, "fib fib worker": threads * 1972, "hot calls worker": threads * 600_000,
			"calledBack calls worker": threads * n, "afterFailure calls worker": threads * n, "Known$Worker.run worker": threads, "main main": 1,
			"Known$Sub.check Known$Sub.<init> worker": threads * (2*n + 8), "Known$Sub.check Known$Sub.<init> main": threads,
			"Known$Sub.check Known$Late.<clinit> worker": 1,
		}, schema.ThreadLabel)
	},
	schema.LazyModule: func(r results) {
		r.has(schema.UnusedObjects, map[string]int64{
			"neverUsed Known$Cell": threads * n, "halfUsed Known$Sub": threads * n / 2, "passedToTraced Known$Cell": threads * 2,
			"untouchedList java.util.ArrayList": threads, "grid int[][]": threads, "grid int[]": threads * 3, "lagging byte[]": 1,
			"passedToJDK": 0, "inArrayToJDK": 0, "returnedToJDK": 0, "handedOver": 0, "temporary": 0, "acrossIterations": 0,
		}, schema.ClassLabel)
		r.has(schema.UnseenObjects, map[string]int64{"passedToJDK": threads, "inArrayToJDK": threads * 3, "returnedToJDK": threads, "halfUsed": 0})
		r.has(schema.UnusedSpace, map[string]int64{"neverUsed": threads * n * 24, "lagging": 10_016})
		for _, s := range jvmtest.StacksOf(r.Profile).With("Known.lagging") {
			if lag := s.Sample.NumLabel[schema.LagLabel]; s.Values[schema.TracedSpace] == 24 && (len(lag) != 1 || lag[0] != 10_016) {
				r.Errorf("lag %v", lag)
			}
		}
	},
	schema.DepsModule: func(r results) {
		r.has(schema.Dependences, map[string]int64{
			"carried carried carried flow true":                           threads * (n - 2),
			"independent independent independent flow false":              threads * n,
			"accumulate accumulate accumulate flow true":                  threads * (n - 1),
			"accumulate accumulate accumulate anti false":                 threads * n,
			"accumulate accumulate accumulate output true":                threads * (n - 1),
			"thrownOut thrownOut thrownOut output true":                   threads * 9 * 6,
			"Known$Cell.get Known$Cell.<init> temporary flow false":       threads * n,
			"Known$Cell.get Known$Cell.<init> acrossIterations flow true": threads * (n - 1),
			"constant": 0,
		}, schema.DependenceLabel, schema.CarriedLabel)
	},
	schema.ValuesModule: func(r results) {
		r.has(schema.ConstantLoads, map[string]int64{
			"constant scale 2.5": threads * n, "constant Known$Cell.value 42": threads * n, "carried [] 999": threads, "accumulate": 0, "reach": 0,
			"work Known$Cell.value 7": threads, "work java.lang.System.out one object": threads, "Known$Worker.run": 0,
		}, schema.FieldLabel, schema.ValueLabel)
	},
	schema.LifetimeModule: func(r results) {
		r.has(schema.ScopedObjects, map[string]int64{
			"temporary temporary iteration": threads * n, "acrossIterations acrossIterations call": threads * n, "left work iteration": threads * 3,
			"neverUsed work call": threads, "neverUsed stored": threads * n, "passedToJDK unseen": threads, "handedOver stored": threads, "grid stored": threads * 4,
		}, schema.ScopeLabel)
	},
	schema.PointsToModule: func(r results) {
		r.has(schema.Accesses, map[string]int64{
			"reach left": threads * 3, "reach right": threads * 7, "accumulate work": threads * 2 * n,
			"work handedOver": threads, "work halfUsed": threads * n, "Known$Worker.<init> main": threads,
		})
	},
}

// Each set of modules has other probes, so each runs alone and all run together.
func TestKnownAnswers(t *testing.T) {
	jdk := use(t)
	plain := jvmtest.Java{NoAgent: true, Args: []string{"-Xmx256m", "Known"}}.Run(t).Stdout.String()
	check := func(name, modules string, flags ...string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			process, r := traced(t, "trace="+modules, append(flags, "-Xmx256m", "Known")...)
			if got := process.Stdout.String(); got != plain || r.inexact() != "" {
				t.Errorf("traced:\n%suntraced:\n%s%s", got, plain, r.inexact())
			}
			report := command(t, filepath.Join(jdk.Built, "jprof"), "trace", filepath.Join(process.Dir, "profile.pb.gz"))
			for module := range strings.SplitSeq(modules, "+") {
				answers[module](r)
				if !strings.Contains(report, module+": ") {
					t.Errorf("jprof trace prints\n%s", report)
				}
			}
		})
	}
	for module := range answers {
		check(module, module)
	}
	check("all", strings.TrimPrefix(everything, "trace="), "-Xcheck:jni", "-XX:+AllowUserSignalHandlers")
}

func TestIdentityAcrossCollections(t *testing.T) {
	jdk := use(t)
	collectors := map[string][]string{"G1": {"-XX:+UseG1GC"}, "Parallel": {"-XX:+UseParallelGC", "-XX:-UseCompressedOops"}, "Serial": {"-XX:+UseSerialGC"}}
	if jdk.Version >= 25 {
		collectors["Z"] = []string{"-XX:+UseZGC"}
		collectors["compact headers"] = []string{"-XX:+UseG1GC", "-XX:+UseCompactObjectHeaders"}
	}
	for name, flags := range collectors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, r := traced(t, "trace=lazy+points-to", append(flags, "-Xmx64m", "Hard", "churn")...)
			r.has(schema.TracedObjects, map[string]int64{"Hard.held": 200_000})
			r.has(schema.UnusedObjects, map[string]int64{"Hard.held": 200_000 - 95_000})
			if got := r.sums(schema.Accesses)["Hard.churn Hard.held"]; got != 2*95_000 {
				t.Errorf("%d accesses", got)
			}
		})
	}
}

func touched(r results, times int64) {
	r.Helper()
	r.has(schema.UnusedObjects, map[string]int64{"Hard.unused": times, "Hard.used": 0})
	if got := r.sums(schema.Calls)["Hard.tick Hard.touch"]; got != times {
		r.Errorf("%d calls of %d", got, times)
	}
}

func TestThreadsThatEndOrIdleAndALoaderApart(t *testing.T) {
	use(t)
	_, r := traced(t, everything, "Hard", "threads")
	touched(r, 201)
	if r.sums(schema.Calls)["Hard.tick Hard$Isolated.run"] != 1 {
		t.Error("the class of the other loader was not traced")
	}
}

func TestVirtualThreads(t *testing.T) {
	use(t).Since(t, 21)
	_, r := traced(t, everything, "Hard", "virtual")
	touched(r, 20_000)
}

func TestMethodThatCannotBeRewritten(t *testing.T) {
	use(t)
	process, r := traced(t, everything, "Large")
	if got := process.Stdout.String(); got != "21000\n" {
		t.Errorf("printed %q", got)
	}
	r.has(schema.SkippedMethods, map[string]int64{"Large.tooLong": 1, "Large.wide": 0})
	r.has(schema.UnusedObjects, map[string]int64{"Large.forKept": 0, "Large.forTable": 0, "Large.forApart": 1})
	r.has(schema.Loads, map[string]int64{"Large.wide": 3000})
	r.has(schema.Dependences, map[string]int64{
		"Large.count Large.count Large.count flow uncertain": 2, "Large.count Large.count Large.count output uncertain": 2,
		"Large.count Large.count Large.count anti uncertain": 3,
	}, schema.DependenceLabel)
}

func TestInclude(t *testing.T) {
	use(t)
	_, r := traced(t, "trace=calls+lazy,include=Large$Box+Large.nothing+java.util.ArrayList", "Hard", "threads")
	sums := r.sums(schema.Calls)
	if sums["Hard.tick Hard.touch"] != 0 || sums["java.util.ArrayList.<init>"] == 0 {
		t.Errorf("calls: %v", sums)
	}
}
