package output

import (
	"path/filepath"
	"regexp"
	"strconv"
)

// Period is what the name of a file in a Series says.
type Period struct {
	Recording  string // the same for all its periods
	Began      string // sorts by time
	Number     int
	Unfinished bool
}

var periodName = regexp.MustCompile(`^((?s:.*))-(\d{8}T\d{6}Z)(-[0-9a-f]{4})-(\d{6,})\.pb\.gz(` + regexp.QuoteMeta(PartSuffix) + `)?$`)

// PeriodOf gives the zero Period for any other file.
func PeriodOf(path string) Period {
	match := periodName.FindStringSubmatch(filepath.Base(path))
	if match == nil {
		return Period{}
	}
	number, _ := strconv.Atoi(match[4]) // one that overflows is the largest
	return Period{match[1] + match[3], match[2], number, match[5] != ""}
}

// IsPeriod reports whether a file has the name of one.
func IsPeriod(path string) bool { return PeriodOf(path).Recording != "" }
