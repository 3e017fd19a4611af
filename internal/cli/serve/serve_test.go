package serve

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/secret"
	"jprof/internal/testutil/pushtest"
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

const jvmUID, otherUID = 1234, 65534

func get(h http.Handler, url, authorization string) string {
	return getWith(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, h, url, authorization)
}

// getWith serves one request on loopback, whatever host the URL names.
func getWith(client *http.Client, h http.Handler, url, authorization string) string {
	server := httptest.NewServer(h)
	defer server.Close()
	r, _ := http.NewRequest(http.MethodGet, url, nil) // the tests' URLs are valid
	r.URL.Host = server.Listener.Addr().String()
	r.Header.Set("Authorization", authorization)
	response, err := client.Do(r)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	p, err := profile.ParseData(body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Sprintf("%d %s", response.StatusCode, body)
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
		if got := get(Handler(&growing{}, secret.Source{}, jvmUID), "http://localhost"+root+path, ""); !strings.Contains(got, want) {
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
		if got := get(Handler(&growing{}, secret.Source{Variable: TokenVariable}, jvmUID), "http://"+c.host+root+"mutex", c.authorization); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address, secret.Source{}); !strings.Contains(fmt.Sprint(err), "needs a token") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestOtherUsersNeedAToken(t *testing.T) {
	for _, c := range []struct {
		uid         int
		token, want string
	}{{jvmUID, "", "delay"}, {otherUID, "", "403 user 65534 may not"}, {otherUID, "t0ken", "delay"}} {
		t.Setenv(TokenVariable, c.token)
		h := Handler(&growing{}, secret.Source{Variable: TokenVariable}, jvmUID)
		if got := getWith(pushtest.ClientOf(t, c.uid), h, "http://localhost"+root+"mutex", "Bearer "+c.token); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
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
	h := Handler(s, secret.Source{}, jvmUID)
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
