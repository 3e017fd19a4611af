// Package web serves pprof's own interface, on loopback only. It imports nothing of ours.
package web

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"
)

// Serve shows p until the process ends. Port 0 is any free one. Messages, the address among them,
// go to tell. The driver's own server is kept because it turns away requests for other host names.
func Serve(p *profile.Profile, port uint, openBrowser bool, tell func(format string, args ...any)) error {
	h := host{p, openBrowser, tell}
	args := []string{fmt.Sprintf("-http=127.0.0.1:%d", port), "profile"}
	if port == 0 {
		args[0] = "-http=127.0.0.1:"
	}
	return driver.PProf(&driver.Options{
		Flagset: flags{flag.NewFlagSet("pprof", flag.ContinueOnError), args},
		Fetch:   h, Sym: h, Obj: h, UI: h,
	})
}

// host stands in for the driver's plug-ins, so that a profile cannot make it fetch symbols from a
// server or run tools on the files that the profile names.
type host struct {
	profile     *profile.Profile
	openBrowser bool
	tell        func(format string, args ...any)
}

var errNoBinaries = errors.New("jprof web reads no binaries")

func (h host) Fetch(string, time.Duration, time.Duration) (*profile.Profile, string, error) {
	return h.profile, "", nil
}

func (host) Symbolize(string, driver.MappingSources, *profile.Profile) error { return nil }

func (host) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errNoBinaries
}

func (host) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) { return nil, errNoBinaries }

func (host) ReadLine(string) (string, error)     { return "", io.EOF }
func (h host) Print(args ...any)                 { h.tell("%s", fmt.Sprint(args...)) }
func (h host) PrintErr(args ...any)              { h.Print(args...) }
func (host) IsTerminal() bool                    { return false }
func (h host) WantBrowser() bool                 { return h.openBrowser }
func (host) SetAutoComplete(func(string) string) {}

// flags gives the driver a command line of our making.
type flags struct {
	*flag.FlagSet
	args []string
}

func (f flags) StringList(name, value, usage string) *[]*string {
	return &[]*string{f.String(name, value, usage)}
}

func (flags) ExtraUsage() string   { return "" }
func (flags) AddExtraUsage(string) {}

func (f flags) Parse(func()) []string {
	if f.FlagSet.Parse(f.args) != nil {
		return nil
	}
	return f.Args()
}
