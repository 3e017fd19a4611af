package model_test

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jprof/internal/cli/profile/model"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

func TestTreeHoldsEachContextOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		stacks, inverted := reporttest.Stacks(t), rapid.Bool().Draw(t, "inverted")
		want := map[string]model.Weight{}
		for _, s := range stacks {
			frames := slices.Clone(s.Frames)
			if inverted {
				slices.Reverse(frames)
			}
			for depth := range len(frames) + 1 {
				path := strings.Join(frames[:depth], ";")
				w := want[path]
				w.Total += s.Periods
				if depth == len(frames) {
					w.Self += s.Periods
				}
				want[path] = w
			}
		}
		groups := reporttest.Model(t, reporttest.Profile(stacks...)).Group(model.ByMethod)
		tree := groups.Tree(inverted)
		got, paths := map[string]model.Weight{}, make([]string, len(tree.Group))
		for n, w := range tree.Weights(0) {
			if n > 0 {
				paths[n] = strings.TrimPrefix(paths[tree.Parent[n]]+";"+groups.Names[tree.Group[n]], ";")
			}
			got[paths[n]] = w
		}
		if !maps.Equal(got, want) || len(paths) != len(want) || !slices.IsSorted(paths) {
			t.Fatalf("got %v in the order %q, want %v", got, paths, want)
		}
	})
}

func TestGroupsOfAnyToolsFrames(t *testing.T) {
	for _, c := range []struct {
		name, file, mapping string
		kind                model.Kind
		class, pkg          string
	}{
		{"java.util.HashMap$TreeNode.find", "", "java", model.Java, "java.util.HashMap$TreeNode", "java.util"},
		{"Main.<init>", "", "java", model.Java, "Main", "[default package]"},
		{"java/util/HashMap.put", "", "", model.Java, "java/util/HashMap", "java/util"},
		{"a.B$$Lambda/0x01.run", "", "", model.Java, "a.B$$Lambda/0x01", "a"},
		{"PhaseChaitin::Split", "", "/jdk/lib/libjvm.so", model.Native, "PhaseChaitin", "[libjvm.so]"},
		{"memcpy.part.0", "", "/lib/libc.so.6", model.Native, "[libc.so.6]", "[libc.so.6]"},
		{"", "", "/lib/libz.so", model.Native, "[libz.so]", "[libz.so]"},
		{"vtable stub", "", "[stubs]", model.Stub, "[stub]", "[stub]"},
		{"schedule", "", "[kernel.kallsyms]", model.Kernel, "[kernel]", "[kernel]"},
		{"[unresolved: bad.frame]", "", "", model.Marker, "[unresolved: bad.frame]", "[unresolved: bad.frame]"},
		{"net/http.(*Server).Serve", "/go/net/http/server.go", "/bin/app", model.Native, "net/http.(*Server)", "net/http"},
	} {
		p := reporttest.Profile(reporttest.Stack{Frames: []string{c.name + "@" + c.file}, Periods: 1})
		p.Mapping[0].File, p.Location[0].Mapping = c.mapping, p.Mapping[0]
		m := reporttest.Model(t, p)
		classes, packages := m.Group(model.ByClass), m.Group(model.ByPackage)
		if class, pkg := classes.Names[classes.Of(0)], packages.Names[packages.Of(0)]; m.Frames[0].Kind != c.kind || class != c.class || pkg != c.pkg {
			t.Errorf("%q: got %s, %s, %s; want %s, %s, %s", c.name, m.Frames[0].Kind, class, pkg, c.kind, c.class, c.pkg)
		}
	}
}

func TestPatternsAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{" HashMap.put ", "java.util.HashMap.put", "java.util.HashMap.get"},
		{"Outer$Inner.(run|call)", "a.Outer$Inner.call", "a.Outer.call"},
		{`Outer\$Inner`, "a.Outer$Inner.run", "a.Outer.run"},
		{"Main$$Lambda", "Main$$Lambda.run", "Main.run"},
		{"put$", "Map.put", "Map.putAll"},
		{"[lost]", "[lost]", "a.Sort.sort"},
		{"RMI TCP Connection(1)", "RMI TCP Connection(1)-idle", "RMI TCP Connection(2)"},
		{"(?i)hashmap", "HashMap.put", "TreeMap.put"},
	} {
		if re, err := model.Pattern(c.pattern); err != nil || !re.MatchString(c.matches) || re.MatchString(c.misses) {
			t.Errorf("%q became %v, %v; it must match %q and not %q", c.pattern, re, err, c.matches, c.misses)
		}
	}
}

func TestEffectiveCountFollowsTheWeights(t *testing.T) {
	p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: 100}, reporttest.Stack{Frames: []string{"b"}, Periods: 100})
	if n := reporttest.Model(t, p).EffectiveCount(); math.Abs(n-200) > 1e-6 {
		t.Errorf("200 equal samples count as %v", n)
	}
	p.Sample[1].Value[0] = 1 // one sample that carries half of the time
	if n := reporttest.Model(t, p).EffectiveCount(); n > 4 {
		t.Errorf("they count as %v, though one of them is half of the profile", n)
	}
}

func TestLimits(t *testing.T) {
	p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: 1}, reporttest.Stack{Frames: []string{"b"}, Periods: 1})
	p.Sample[0].Value[1] = math.MaxInt64
	if _, err := model.New(p, model.Selection{}); err == nil || !strings.Contains(err.Error(), "64 bits") {
		t.Errorf("an overflowing sum gave %v", err)
	}
	// A small file can multiply: a deep stack of one location with many inlined frames.
	p = reporttest.Profile(reporttest.Stack{Frames: slices.Repeat([]string{"a"}, 1000), Periods: 1})
	p.Location[0].Line = slices.Repeat([]profile.Line{p.Location[0].Line[0]}, 1000)
	if _, err := model.New(p, model.Selection{}); !errors.Is(err, model.ErrTooManyFrames) {
		t.Errorf("a million frames in a stack gave %v", err)
	}
}

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		unit  string
		value int64
		want  string
	}{
		{"nanoseconds", 0, "0"}, {"nanoseconds", 1_234_000_000, "1.23s"}, {"nanoseconds", -10_000_000, "-10ms"},
		{"microseconds", 1500, "1.5ms"}, {"seconds", 4000, "4000s"}, {"bytes", 3 << 19, "1.5MiB"}, {"count", 123456, "123456"},
	} {
		if got := (model.Type{Unit: c.unit}).Format(c.value); got != c.want {
			t.Errorf("%d %s reads %s, want %s", c.value, c.unit, got, c.want)
		}
	}
}
