// Package options defines the agent's options, once, for the agent, the CLI's flags, the help and
// the docs. It imports nothing of ours.
package options

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultFile is where a profile goes unless the user names a file.
const DefaultFile = "profile.pb.gz"

// Engines.
const (
	Signal    = "signal"
	Safepoint = "safepoint"
)

// Timers of the signal engine.
const (
	AutoTimer    = "auto"
	PerfTimer    = "perf"
	SamplerTimer = "sampler"
)

// Ways in which the safepoint engine takes stacks.
const (
	CopyStacks   = "copy"
	JVMTIStacks  = "jvmti"
	GlobalStacks = "global"
)

// Config is a complete, checked set of options.
type Config struct {
	Events   []string
	Interval time.Duration
	Engine   string
	File     string        // empty for DefaultFile
	Duration time.Duration // 0 is until exit
	Memory   int           // bytes
	Timer    string
	Stacks   string
	Threads  int // 0 is the number of CPUs
}

// Option is one row of the table.
type Option struct {
	Name    string
	Value   string // what a value looks like, for help texts
	Default string // as shown to users
	Help    string
	set     func(c *Config, value string) error
}

// Table lists every option.
var Table = []Option{
	{"events", "LIST", "cpu", "what to sample, joined by +", setEvents},
	{"interval", "DURATION", "10ms", "CPU time between samples, from 100us to 1m", func(c *Config, v string) (err error) {
		c.Interval, err = duration(v, 100*time.Microsecond, time.Minute)
		return err
	}},
	{"engine", "NAME", Signal, "signal, or safepoint to sample without signals", func(c *Config, v string) (err error) {
		c.Engine, err = oneOf(v, Signal, Safepoint)
		return err
	}},
	{"file", "PATH", DefaultFile, "where the profile goes; %p is the process id, %t the time", func(c *Config, v string) error {
		c.File = v
		return nil
	}},
	{"duration", "DURATION", "until exit", "stop and write the profile after this long", func(c *Config, v string) (err error) {
		c.Duration, err = duration(v, time.Millisecond, 365*24*time.Hour)
		return err
	}},
	{"memory", "MIB", "16", "size of the calling-context tree past which cold contexts fold", func(c *Config, v string) error {
		mib, err := number(v, 1, 4096)
		c.Memory = mib << 20
		return err
	}},
	{"timer", "NAME", AutoTimer, "signal engine: perf, sampler, or auto for perf where it sees kernel time", func(c *Config, v string) (err error) {
		c.Timer, err = oneOf(v, AutoTimer, PerfTimer, SamplerTimer)
		return err
	}},
	{"stacks", "NAME", CopyStacks, "safepoint engine: copy, jvmti for the JVM's own traces, or global to stop every thread", func(c *Config, v string) (err error) {
		c.Stacks, err = oneOf(v, CopyStacks, JVMTIStacks, GlobalStacks)
		return err
	}},
	{"threads", "COUNT", "the CPU count", "safepoint engine: the most threads stopped at one tick", func(c *Config, v string) (err error) {
		c.Threads, err = number(v, 1, 4096)
		return err
	}},
}

// engineOf gives the one engine that an option applies to.
var engineOf = map[string]string{"timer": Signal, "stacks": Safepoint, "threads": Safepoint}

// Parse reads "key=value,key=value". Case and surrounding spaces matter only inside a path.
func Parse(text string) (Config, error) {
	c := Config{
		Events: []string{"cpu"}, Interval: 10 * time.Millisecond, Engine: Signal,
		Memory: 16 << 20, Timer: AutoTimer, Stacks: CopyStacks,
	}
	var seen []string
	for item := range strings.SplitSeq(strings.TrimPrefix(text, "\ufeff"), ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		i := slices.IndexFunc(Table, func(o Option) bool { return o.Name == name })
		switch {
		case i < 0:
			return c, fmt.Errorf("unknown option %q; the options are %s", name, names())
		case value == "":
			return c, fmt.Errorf("option %s needs a value: %s=%s", name, name, Table[i].Value)
		case slices.Contains(seen, name):
			return c, fmt.Errorf("option %s is given twice", name)
		}
		if err := Table[i].set(&c, value); err != nil {
			return c, fmt.Errorf("bad %s %q: %w", name, value, err)
		}
		seen = append(seen, name)
	}
	for _, name := range seen {
		if engine, ok := engineOf[name]; ok && engine != c.Engine {
			return c, fmt.Errorf("option %s needs engine=%s", name, engine)
		}
	}
	return c, nil
}

func names() string {
	var all []string
	for _, o := range Table {
		all = append(all, o.Name)
	}
	return strings.Join(all, ", ")
}

func setEvents(c *Config, list string) error {
	c.Events = nil
	for word := range strings.SplitSeq(list, "+") {
		event, err := oneOf(strings.TrimSpace(word), "cpu")
		if err != nil {
			return err
		}
		if !slices.Contains(c.Events, event) {
			c.Events = append(c.Events, event)
		}
	}
	return nil
}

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
