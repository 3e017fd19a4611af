package control

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Count asks for the software-defined events that match the patterns in Options, one to a line. The
// reply has them in its Profile field. A connection's first request fixes the patterns, and regions count
// from then until it closes. A JVM that exits sends a Final reply unasked.
const Count Command = "count"

// CountInto and a folder take the place of the agent's options, for a command that jprof stat launches.
// The folder has the patterns in PatternsFile. Each JVM adds an empty file with the name of its socket,
// and at its exit replaces that with one byte and its last values.
const (
	CountInto    = "count="
	PatternsFile = "patterns"
)

// Counter is one software-defined event of one copy of the Java API.
type Counter struct {
	Name, Unit, Description string
	Level                   bool // a current value, and not a running total
	Value                   float64
	Problem                 string // why it has no value
	Note                    string // what its value leaves out
}

const counterFields = 7

// ParseCounters reads what api/jprof/Readings.java writes: the fields of each Counter in order, each
// ended by a zero byte.
func ParseCounters(data []byte) (counters []Counter, err error) {
	fields := strings.Split(strings.ToValidUTF8(string(data), "?"), "\x00")
	if len(fields)%counterFields != 1 || fields[len(fields)-1] != "" {
		return nil, errors.New("its counters are cut short")
	}
	for f := range slices.Chunk(fields[:len(fields)-1], counterFields) {
		value, err := strconv.ParseFloat(f[4], 64)
		if err != nil {
			return nil, fmt.Errorf("its counters are unreadable: %w", err)
		}
		counters = append(counters, Counter{f[0], f[1], f[2], f[3] == "level", value, f[5], f[6]})
	}
	return counters, nil
}

// FormatCounters is the reverse of ParseCounters.
func FormatCounters(counters []Counter) (data []byte) {
	for _, c := range counters {
		kind := "total"
		if c.Level {
			kind = "level"
		}
		for _, field := range []string{c.Name, c.Unit, c.Description, kind, strconv.FormatFloat(c.Value, 'g', -1, 64), c.Problem, c.Note} {
			data = append(append(data, strings.ReplaceAll(field, "\x00", " ")...), 0)
		}
	}
	return data
}
