package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Tracing is the options of exact tracing.
type Tracing struct {
	Modules []string
	Include []string // names with dots, in which * is any text
}

// TraceModules names the modules of internal/injvm/instrument/modules.
var TraceModules = []string{"calls", "lazy", "deps", "values", "lifetime", "points-to"}

func setTrace(c *Config, list string) error {
	for word := range strings.SplitSeq(list, "+") {
		module, err := oneOf(strings.ReplaceAll(strings.TrimSpace(word), "_", "-"), TraceModules...)
		if err != nil {
			return err
		}
		c.Modules = append(c.Modules, module)
	}
	slices.Sort(c.Modules)
	c.Modules = slices.Compact(c.Modules)
	return nil
}

func setInclude(c *Config, list string) error {
	for word := range strings.SplitSeq(list, "+") {
		pattern := strings.TrimSuffix(strings.ReplaceAll(strings.Trim(word, " \t\r\n'\""), "/", "."), ".")
		if pattern == "" || strings.ContainsFunc(pattern, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;[]()|\^?:`, r) }) {
			return fmt.Errorf("%q is no name of a class or a package; use names such as com.example.*, joined by +", word)
		}
		c.Include = append(c.Include, pattern)
	}
	return nil
}

func (c Config) checkTracing() error {
	switch {
	case c.Include != nil && c.Modules == nil:
		return errors.New("option include needs trace")
	case c.Modules != nil && c.Rotate != 0:
		return errors.New("option trace describes a whole run, so it cannot rotate; leave rotate out, and use jprof dump for results so far")
	}
	return nil
}
