package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func TestPeriodsHaveNoGapOrOverlap(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p := jvmtest.Java{Options: "events=cpu+wall+lock,interval=2ms,rotate=1s", Args: []string{"Waits", "states", "platform", "2.5"}}.Run(t)
	paths, _ := filepath.Glob(filepath.Join(p.Dir, "*"))
	if len(paths) < 3 {
		t.Fatalf("the files are %v", paths)
	}
	var all jvmtest.Stacks
	var end int64
	for i, path := range paths {
		period, stacks := jvmtest.Read(t, path)
		if filepath.Ext(path) != ".gz" || i > 0 && period.TimeNanos != end || !slices.Contains(period.Comments, "program: Waits") {
			t.Errorf("%s begins at %d, after an end at %d; its comments are %q", path, period.TimeNanos, end, period.Comments)
		}
		all, end = append(all, stacks...), period.TimeNanos+period.DurationNanos
	}
	checkClose(t, "read", all.With("Waits.read").Sum(schema.Wall), p.Truth("read"), 5)
	checkClose(t, "longSleep", all.With("Waits.longSleep").Sum(schema.Wall), p.Truth("longSleep"), 5)
	checkClose(t, "enter", all.With("Waits.enter").Sum(schema.Delay), p.Truth("enter"), 5)
}
