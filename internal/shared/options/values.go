package options

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func oneOf(value string, choices ...string) (string, error) {
	value = strings.ToLower(value)
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("use %s", strings.Join(choices, " or "))
	}
	return value, nil
}

func duration(value string, least, most time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(value, " ", "")))
	if err != nil {
		return 0, errors.New("use a number with a unit, such as 500us, 10ms or 30s")
	}
	if d < least || d > most {
		return 0, fmt.Errorf("it must be from %v to %v", least, most)
	}
	return d, nil
}

func number(value string, least, most int) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
	}
	return n, nil
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmg])(?:i?b)?|b)?$`)

// size reads k, m and g as the JVM's own flags do: in powers of 1024.
func size(value string, least, most int) (int, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(value))
	if match == nil {
		return 0, errors.New("use a size such as 64k or 2MiB")
	}
	n, _ := strconv.ParseFloat(match[1], 64)
	if n *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[match[2]]; n < float64(least) || n > float64(most) {
		return 0, fmt.Errorf("it must be from %d to %d bytes", least, most)
	}
	return int(n), nil
}
