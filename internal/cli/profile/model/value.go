package model

import (
	"fmt"
	"math"
	"strconv"
)

// Type is a sample type.
type Type struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
}

var secondsIn = map[string]float64{"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1}

// Millionths is the unit of values that are fractions in their source.
const Millionths = "millionths"

// Seconds is the length of the type's unit, or 0 if it is no time.
func (t Type) Seconds() float64 { return secondsIn[t.Unit] }

// IsBytes reports whether the type measures memory.
func (t Type) IsBytes() bool { return t.Unit == "bytes" }

// Format writes a value for people: a count in full, a time or size to about three digits.
func (t Type) Format(v int64) string {
	switch {
	case v != 0 && t.Seconds() > 0:
		return scaled(float64(v)*math.Round(t.Seconds()*1e9), 1000, "ns", "us", "ms", "s")
	case v != 0 && t.IsBytes():
		return scaled(float64(v), 1024, "B", "KiB", "MiB", "GiB", "TiB")
	case t.Unit == Millionths:
		return strconv.FormatFloat(float64(v)/1e6, 'f', -1, 64)
	}
	return strconv.FormatInt(v, 10)
}

func scaled(v, step float64, units ...string) string {
	for len(units) > 1 && math.Abs(v) >= step {
		v, units = v/step, units[1:]
	}
	if math.Abs(v) >= 100 {
		return fmt.Sprintf("%.0f%s", v, units[0])
	}
	return fmt.Sprintf("%.3g%s", v, units[0])
}

// Percent is the share of part in whole, and 0 of nothing.
func Percent(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// Abs is the magnitude of v.
func Abs(v int64) int64 { return max(v, -v) }
