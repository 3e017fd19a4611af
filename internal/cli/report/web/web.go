// Package web serves pprof's own interface on loopback, to our own user and root.
package web

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"

	"jprof/internal/cli/loopback"
)

// Serve shows p until the process ends. Port 0 is any free one. Messages go to tell, which gets the
// address once that takes connections.
func Serve(p *profile.Profile, port uint, openBrowser bool, tell func(format string, args ...any)) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("cannot listen on port %d: %w; give another with --port", port, errors.Unwrap(err))
	}
	defer func() { _ = listener.Close() }()
	h := host{p, openBrowser, tell}
	return driver.PProf(&driver.Options{
		Flagset: flags{flag.NewFlagSet("pprof", flag.ContinueOnError), []string{"-http=" + listener.Addr().String(), "profile"}},
		Fetch:   h, Sym: h, Obj: h, UI: h,
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			server := &http.Server{Handler: handler(args.Handlers), ReadHeaderTimeout: 10 * time.Second}
			return server.Serve(listener)
		},
	})
}

// handler has the driver's pages below /ui/, as the driver's own server does.
func handler(pages map[string]http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/ui/", func(w http.ResponseWriter, r *http.Request) {
		if page := pages[strings.TrimPrefix(r.URL.Path, "/ui")]; page != nil {
			page.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: "/ui/", RawQuery: r.URL.RawQuery}).String(), http.StatusTemporaryRedirect)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := loopback.Check(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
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

// flags gives the driver a command line that we build.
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
