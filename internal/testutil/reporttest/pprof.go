package reporttest

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
)

var (
	pprofTotal = regexp.MustCompile(`of (\d+)\w* total`)
	pprofRow   = regexp.MustCompile(`(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*?)(?: \((?:partial-)?inline\))?$`)
)

// EqualsPprof compares the figures of a top with those of go tool pprof. Its arguments must name
// the file, and the profile's own unit unless that is a count.
func EqualsPprof(t *testing.T, top *report.Top, args ...string) {
	t.Helper()
	out, err := exec.Command("go", append([]string{"tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none"}, args...)...).CombinedOutput()
	theirTotal, theirRows := pprofTotal.FindStringSubmatch(string(out)), pprofRow.FindAllStringSubmatch(string(out), -1)
	if err != nil || theirTotal == nil || len(theirRows) == 0 {
		t.Fatalf("go tool pprof: %v\n%s", err, out)
	}
	rows := map[string]model.Weight{}
	for _, r := range top.Rows {
		rows[r.Name] = r.Weight
	}
	format := func(v int64) string { return strconv.FormatInt(v, 10) }
	if format(top.Whole) != theirTotal[1] || len(rows) != len(theirRows) {
		t.Errorf("%d in %d rows, but pprof has %s in %d", top.Whole, len(rows), theirTotal[1], len(theirRows))
	}
	for _, row := range theirRows {
		if w := rows[row[3]]; format(w.Self) != row[1] || format(w.Total) != row[2] {
			t.Errorf("%s: %+v, but pprof has %s and %s", row[3], w, row[1], row[2])
		}
	}
}
