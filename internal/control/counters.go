package control

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Count asks for the software-defined events that match the patterns in Options, one to a line. They
// come in the place of a profile. A connection's first request fixes the patterns, and regions count
// from then until it closes.
const Count Command = "count"

// CountInto and a folder take the place of the agent's options, for a command that jprof stat launches.
// The folder has the patterns in PatternsFile. Each JVM adds an empty file with the name of its socket,
// and at its exit replaces that with its last values.
const (
	CountInto    = "count="
	PatternsFile = "patterns"
)

// Counter is one software-defined event of one copy of the Java API.
type Counter struct {
	Name, Unit, Description string
	Level                   bool // it is no running total
	Value                   float64
	Problem                 string // why it has no value
}

const counterFields = 6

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
		counters = append(counters, Counter{f[0], f[1], f[2], f[3] == "level", value, f[5]})
	}
	return counters, nil
}

// AppendProblem adds a Counter that has no value.
func AppendProblem(data []byte, name string, problem error) []byte {
	return fmt.Appendf(data, "%s\x00\x00\x00total\x000\x00%v\x00", name, problem)
}
