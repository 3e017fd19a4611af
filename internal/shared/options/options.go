// Package options defines the agent's options, once, for the agent, the CLI's flags, the help and
// the docs.
package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DefaultFile is where a profile goes unless the user names a file.
const DefaultFile = "profile.pb.gz"

// Events.
const (
	CPU   = "cpu"
	Wall  = "wall"
	Alloc = "alloc"
	Live  = "live"
	Lock  = "lock"
)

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
	AutoStacks   = "auto"
	CopyStacks   = "copy"
	JVMTIStacks  = "jvmti"
	GlobalStacks = "global"
)

// Config is a complete, checked set of options.
type Config struct {
	Events        []string
	Interval      time.Duration // of cpu, or of wall if there is no cpu
	WallInterval  time.Duration
	AllocInterval int // bytes
	LockInterval  time.Duration
	Engine        string
	File          string        // empty for DefaultFile
	Duration      time.Duration // 0 is until exit
	Memory        int           // bytes
	Timer         string
	Stacks        string
	Threads       int           // 0 is the number of CPUs
	Rotate        time.Duration // 0 is one file
	Keep          int           // bytes of rotated files
	Recompile     bool          // code from before an attach
	Tracing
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
	{"events", "LIST", "cpu", "any of cpu, wall, alloc, live, lock and perf events such as page-faults, joined by +", setEvents},
	{"interval", "DURATION", "10ms for cpu, 50ms for wall", "time between samples, from 100us to 1m", func(c *Config, v string) (err error) {
		c.Interval, err = duration(v, 100*time.Microsecond, time.Minute)
		c.WallInterval = c.Interval
		return err
	}},
	{"alloc-interval", "SIZE", "512KiB", "bytes between samples of alloc and live, on average, from 1KiB to 1GiB", func(c *Config, v string) (err error) {
		c.AllocInterval, err = size(v, 1<<10, 1<<30)
		return err
	}},
	{"lock-interval", "DURATION", "100us", "a shorter wait for a lock is sampled in proportion to its length; 0 takes every wait", func(c *Config, v string) (err error) {
		c.LockInterval, err = duration(v, 0, time.Minute)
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
	{"rotate", "DURATION", "one file", "write one file for each period of this length, from 1s to 24h", func(c *Config, v string) (err error) {
		c.Rotate, err = duration(v, time.Second, 24*time.Hour)
		return err
	}},
	{"keep", "SIZE", "256MiB", "with rotate: the most that the files may take; the oldest go first", func(c *Config, v string) (err error) {
		c.Keep, err = size(v, 1<<10, 1<<40)
		return err
	}},
	{"trace", "LIST", "none", "exact tracing: any of calls, lazy, deps, values, lifetime and points-to, joined by +", setTrace},
	{"include", "LIST", "the application's classes", "with trace: the classes to cover, such as com.example.*, joined by +", setInclude},
	{"memory", "MIB", "8", "size of the calling-context tree past which cold contexts fold", func(c *Config, v string) error {
		mib, err := number(v, 1, 4096)
		c.Memory = mib << 20
		return err
	}},
	{"recompile", "MODE", "on", "after an attach: on to have hot code compiled again, for exact lines and inlined methods, or off to leave it as it is", func(c *Config, v string) error {
		mode, err := oneOf(v, "on", "off")
		c.Recompile = mode == "on"
		return err
	}},
	{"timer", "NAME", AutoTimer, "signal engine: perf to use perf wherever it adds anything, sampler never to, or auto where it is safe and cheap", func(c *Config, v string) (err error) {
		c.Timer, err = oneOf(v, AutoTimer, PerfTimer, SamplerTimer)
		return err
	}},
	{"stacks", "NAME", AutoStacks, "safepoint engine: copy, jvmti for the JVM's own traces, auto for the cheaper of those, or global to stop every thread", func(c *Config, v string) (err error) {
		c.Stacks, err = oneOf(v, AutoStacks, CopyStacks, JVMTIStacks, GlobalStacks)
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
		Events: []string{CPU}, Interval: 10 * time.Millisecond, WallInterval: 50 * time.Millisecond,
		AllocInterval: 512 << 10, LockInterval: 100 * time.Microsecond, Engine: Signal,
		Memory: 8 << 20, Keep: 256 << 20, Timer: AutoTimer, Stacks: AutoStacks, Recompile: true,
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
	if slices.Contains(seen, "keep") && c.Rotate == 0 {
		return c, errors.New("option keep needs rotate")
	}
	if err := c.checkTracing(); err != nil {
		return c, err
	}
	if c.Has(Wall) && c.Engine != Signal {
		return c, fmt.Errorf("events=%s needs engine=%s", Wall, Signal)
	}
	if err := c.checkCounters(); err != nil {
		return c, err
	}
	if !c.Has(CPU) {
		c.Interval = c.WallInterval
	}
	return c, nil
}

// Has reports whether an event is among those to sample.
func (c Config) Has(event string) bool { return slices.Contains(c.Events, event) }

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
		event, err := eventName(strings.TrimSpace(word))
		if err != nil {
			return err
		}
		if !slices.Contains(c.Events, event) {
			c.Events = append(c.Events, event)
		}
	}
	return nil
}
