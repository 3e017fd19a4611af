// Package pushtest has a stand-in for Pyroscope whose answers a test controls, and made-up periods.
package pushtest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"jprof/internal/testutil/reporttest"
)

// Part is one request.
type Part struct {
	ID     string
	Labels map[string]string
	Header http.Header
	*profile.Profile
}

// Answer comes before a part is stored. It returns false if it has answered, and then nothing is.
type Answer func(w http.ResponseWriter, r *http.Request, p Part) bool

// Server listens on loopback once it has been started.
type Server struct {
	*httptest.Server

	mu     sync.Mutex
	answer Answer
	parts  []Part
}

// Unstarted gives a server that is closed when the test ends.
func Unstarted(t testing.TB) *Server {
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the pusher has been killed
		}
		p, err := decode(body)
		p.Header = r.Header
		if err != nil {
			t.Errorf("a request is unreadable: %v", err)
			return
		}
		s.mu.Lock()
		answer := s.answer
		s.mu.Unlock()
		if answer == nil || answer(w, r, p) {
			s.Store(p)
			w.Header().Set("Content-Type", "application/proto")
		}
	}))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// Start gives a server that takes everything.
func Start(t testing.TB) *Server {
	s := Unstarted(t)
	s.Start()
	return s
}

// decode reads a PushRequest with one series of one profile.
func decode(request []byte) (p Part, err error) {
	series := fields(fields(request)[1][0])
	p.Labels = map[string]string{}
	for _, label := range series[1] {
		pair := fields(label)
		p.Labels[string(pair[1][0])] = string(pair[2][0])
	}
	sample := fields(series[2][0])
	p.ID = string(sample[2][0])
	p.Profile, err = profile.ParseData(sample[1][0])
	return p, err
}

// fields splits a message whose fields are all length-delimited.
func fields(message []byte) map[protowire.Number][][]byte {
	all := map[protowire.Number][][]byte{}
	for len(message) > 0 {
		field, _, tagSize := protowire.ConsumeTag(message)
		body, size := protowire.ConsumeBytes(message[tagSize:])
		all[field], message = append(all[field], body), message[tagSize+size:]
	}
	return all
}

// Set changes how the server answers. With nil it takes everything.
func (s *Server) Set(answer Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Store is for an Answer that takes a part and withholds the acknowledgement.
func (s *Server) Store(p Part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts = append(s.parts, p)
}

// Parts gives what has been stored, in order.
func (s *Server) Parts() []Part {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.parts)
}

// Totals adds up, by sample type, what a query would find. Like Pyroscope, it keeps only one profile
// for each series and millisecond.
func (s *Server) Totals() Totals {
	totals, seen := Totals{}, map[string]bool{}
	for _, p := range s.Parts() {
		key := fmt.Sprint(p.Header.Get("X-Scope-OrgID"), p.Labels, p.TimeNanos/1e6)
		if !seen[key] || p.TimeNanos == 0 { // one without a time gets that of its arrival
			totals.Add(p.Profile)
		}
		seen[key] = true
	}
	return totals
}

// Fail answers as Connect does.
func Fail(w http.ResponseWriter, status int, message string) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"code":"any","message":%q}`, message)
	return false
}

// Totals are by sample type.
type Totals map[string]int64

// Add leaves out a type whose values are all zero.
func (t Totals) Add(p *profile.Profile) {
	for _, s := range p.Sample {
		for i, v := range s.Value {
			if v != 0 {
				t[p.SampleType[i].Type] += v
			}
		}
	}
}

// Check fails the test unless they are equal, and not empty.
func (t Totals) Check(test testing.TB, want Totals) {
	test.Helper()
	if !maps.Equal(t, want) || len(want) == 0 {
		test.Errorf("the totals are %v, and not %v", t, want)
	}
}

// Periods writes a recording's first periods, each of so many stacks of CPU time, and adds to totals.
func Periods(t testing.TB, folder string, count, stacks int, totals Totals) (paths []string) {
	t.Helper()
	p := reporttest.Large(stacks)
	p.Comments, p.DurationNanos = []string{"pid: 4711", "program: shop.jar", "host: web-1"}, 10e9
	for i := range count {
		began := time.Date(2027, 1, 2, 3, 4, 10*i, 0, time.UTC)
		p.TimeNanos = began.UnixNano()
		p.Sample[0].Value[0]++
		totals.Add(p)
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("profile-4711-%s-00ab-%06d.pb.gz", began.Format("20060102T150405Z"), i+1)))
		Write(t, paths[i], p)
	}
	return paths
}

// Write makes a file appear whole.
func Write(t testing.TB, path string, p *profile.Profile) {
	t.Helper()
	f, err := os.CreateTemp(filepath.Dir(path), ".")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(p.Write(f), f.Close(), os.Rename(f.Name(), path)); err != nil {
		t.Fatal(err)
	}
}
