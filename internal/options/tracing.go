package options

import (
	"errors"
	"strings"
)

// Tracing is the options of exact tracing.
type Tracing struct {
	Modules []string
	Include []string
}

func setTrace(c *Config, list string) error {
	c.Modules = strings.Split(list, "+")
	return nil
}

func setInclude(c *Config, list string) error {
	c.Include = strings.Split(list, "+")
	return nil
}

func (t Tracing) check() error {
	if t.Include != nil && t.Modules == nil {
		return errors.New("option include needs trace")
	}
	return nil
}
