package serve

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/secret"
	"jprof/internal/testutil/reporttest"
)

// growing gains a second, and one of each type, whenever it is asked. It has ended, so nobody waits.
type growing struct{ asked atomic.Int64 }

func (g *growing) Now(context.Context) (*profile.Profile, error) {
	n := g.asked.Add(1) + 100
	p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Thread: "main", Kind: "java"})
	p.TimeNanos, p.DurationNanos, p.Sample[0].Value = 5e9, n*1e9, []int64{n, n}
	for _, name := range []string{"alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "contentions", "delay", "page_faults"} {
		p.SampleType, p.Sample[0].Value = append(p.SampleType, &profile.ValueType{Type: name, Unit: "count"}), append(p.Sample[0].Value, n)
	}
	return p, nil
}

func (*growing) Ended() <-chan struct{} {
	ended := make(chan struct{})
	close(ended)
	return ended
}

func get(h http.Handler, url, authorization string) string {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
	r.Header.Set("Authorization", authorization)
	h.ServeHTTP(w, r)
	p, err := profile.ParseData(w.Body.Bytes())
	if err != nil || w.Code != http.StatusOK {
		return fmt.Sprint(w.Code, " ", w.Body)
	}
	text := fmt.Sprintf("%s, %ds from %d,", p.DefaultSampleType, p.DurationNanos/1e9, p.TimeNanos/1e9)
	for i, t := range p.SampleType {
		text += fmt.Sprint(" ", t.Type, "=", p.Sample[0].Value[i])
	}
	return fmt.Sprint(text, " ", p.Sample[0].Label)
}

func TestEndpoints(t *testing.T) {
	for path, want := range map[string]string{
		"profile":                   "cpu, 1s from 106, samples=1 cpu=1 map[thread:[main] thread_kind:[java]]",
		"allocs":                    "alloc_space, 0s from 106, alloc_objects=101 alloc_space=101 inuse_objects=101 inuse_space=101 map",
		"heap?seconds=2":            "inuse_space, 1s from 106, alloc_objects=1 alloc_space=1 inuse_objects=102 inuse_space=102 map",
		"mutex?labels=thread_kind":  "delay, 0s from 106, contentions=101 delay=101 map[thread_kind:[java]]",
		"block?labels=":             "contentions=101 delay=101 map[]",
		"page_faults":               ", page_faults=101 map",
		"all":                       "101s from 5, samples=101 cpu=101 alloc_objects=101",
		"":                          "/debug/pprof/page_faults",
		"wall":                      "404 the recording lacks the event wall",
		"goroutine":                 "404 a JVM has no such profile",
		"profile?seconds=NaN":       "400 ",
		"profile?seconds=-1":        "400 ",
		"profile?seconds=100000000": "400 ",
	} {
		if got := get(Handler(&growing{}, secret.Source{}), "http://localhost"+root+path, ""); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", path, got)
		}
	}
}

func TestWhoGetsIn(t *testing.T) {
	for _, c := range []struct{ token, host, authorization, want string }{
		{"", "127.0.0.1:6060", "", "delay"}, {"", "[::1]:6060", "", "delay"}, {"", "rebound.example:6060", "", "403"},
		{"t0ken", "localhost", "", "401"}, {"t0ken", "pod.example", "Bearer t0ke", "401"}, {"t0ken", "pod.example", "Basic t0ken", "401"},
		{"t0ken", "pod.example", "bearer t0ken", "delay"}, {"t0ken", "pod.example", "Basic YTp0MGtlbg==", "delay"},
	} {
		t.Setenv(TokenVariable, c.token)
		if got := get(Handler(&growing{}, secret.Source{Variable: TokenVariable}), "http://"+c.host+root+"mutex", c.authorization); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address, secret.Source{}); !strings.Contains(fmt.Sprint(err), "needs a token") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

// still gives every request the same profile, and lets none finish before it is told to.
type still struct {
	p       *profile.Profile
	arrived sync.WaitGroup
	ended   chan struct{}
}

func (s *still) Now(context.Context) (*profile.Profile, error) { return s.p, nil }

func (s *still) Ended() <-chan struct{} {
	s.arrived.Done()
	return s.ended
}

func TestRequestsOverlapUpToTheLimit(t *testing.T) {
	s := &still{ended: make(chan struct{})}
	s.p, _ = new(growing).Now(context.Background())
	h := Handler(s, secret.Source{})
	var all sync.WaitGroup
	s.arrived.Add(maxRequests)
	for range maxRequests {
		all.Go(func() {
			if got := get(h, "http://localhost"+root+"heap?seconds=3600", ""); !strings.Contains(got, "alloc_space=0 inuse_objects=101") {
				t.Errorf("got %s", got)
			}
		})
	}
	s.arrived.Wait()
	if got := get(h, "http://localhost"+root+"heap", ""); !strings.HasPrefix(got, "503") {
		t.Errorf("one more gets %s", got)
	}
	close(s.ended)
	all.Wait()
}
