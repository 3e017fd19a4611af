package collapsed

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/model"
)

const million = 1_000_000

var errCountTooLarge = errors.New("a count is more than 64 bits can hold")

// isNumber accepts 12, 0.25 and 1e-05, but no sign, no hexadecimal and no infinity.
func isNumber(text string) bool {
	if text == "" || text[0] == '+' || text[0] == '-' || strings.Trim(text, "0123456789.eE+-") != "" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// value converts a count to the profile's unit. The first fraction changes that unit to millionths.
func (r *reader) value(count string) (int64, error) {
	if whole, err := strconv.ParseUint(count, 10, 63); err == nil && !r.hasFractions {
		return int64(whole), nil
	}
	if !isNumber(count) {
		return 0, fmt.Errorf(`it ends in %.40q, not in a count; a collapsed stack reads "main;work 12"`, count)
	}
	value, _ := strconv.ParseFloat(count, 64) // isNumber has checked it
	if !r.hasFractions && value != math.Trunc(value) {
		if err := r.useMillionths(); err != nil {
			return 0, err
		}
	}
	if r.hasFractions {
		value = math.Round(value * million)
	}
	if value >= math.MaxInt64 {
		return 0, errCountTooLarge
	}
	return int64(value), nil
}

func (r *reader) useMillionths() error {
	weight := &profile.ValueType{Type: "weight", Unit: model.Millionths}
	r.hasFractions, r.profile.SampleType[0], r.profile.PeriodType, r.profile.Period = true, weight, weight, 0
	for _, s := range r.profile.Sample {
		if s.Value[0] > math.MaxInt64/million {
			return errCountTooLarge
		}
		s.Value[0] *= million
	}
	return nil
}
