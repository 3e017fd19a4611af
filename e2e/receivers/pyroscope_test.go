package receivers

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"
	"github.com/google/pprof/profile"
	"github.com/google/uuid"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
)

// pusherService holds requests to the limits that a Pyroscope server has by default.
type pusherService struct {
	t   *testing.T
	got stackValues

	mu           sync.Mutex
	failures     []connect.Code
	ids, series  map[string]bool
	types, times map[string]bool
}

const maxDepth = 1000 // of a deeper stack, it keeps the root's end

var validName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)

func (s *pusherService) Push(_ context.Context, r *connect.Request[pushv1.PushRequest]) (*connect.Response[pushv1.PushResponse], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failures) > 0 {
		code := s.failures[0]
		s.failures = s.failures[1:]
		return nil, connect.NewError(code, errors.New("try again"))
	}
	for _, series := range r.Msg.Series {
		labels := map[string]string{}
		for _, l := range series.Labels {
			labels[l.Name] = l.Value
			if !validName.MatchString(l.Name) {
				s.t.Errorf("a label is called %q", l.Name)
			}
		}
		if labels["__delta__"] != "false" || labels["service_name"] != "shop" || labels["deployment_environment"] != "test" || r.Header().Get("X-Scope-OrgID") != "team" {
			s.t.Errorf("the labels are %v, and the headers %v", labels, r.Header())
		}
		for _, sample := range series.Samples {
			if err := s.store(labels, sample); err != nil {
				return nil, connect.NewError(connect.CodeInvalidArgument, err)
			}
		}
	}
	return connect.NewResponse(&pushv1.PushResponse{}), nil
}

func (s *pusherService) store(labels map[string]string, sample *pushv1.RawSample) error {
	packed, err := gzip.NewReader(bytes.NewReader(sample.RawProfile))
	if err != nil {
		return err
	}
	plain, err := io.ReadAll(packed)
	p, parseErr := profile.ParseData(plain)
	if err := errors.Join(err, parseErr, uuid.Validate(sample.ID)); err != nil {
		return err
	}
	if len(plain) > 2e6 || len(p.Sample) > 16_000 || s.ids[sample.ID] {
		return fmt.Errorf("%s has come before, or has too much: %d bytes, %d samples", sample.ID, len(plain), len(p.Sample))
	}
	// It acknowledges a second profile for the same series and millisecond, and does not keep it.
	at := fmt.Sprint(labels, p.TimeNanos/1e6)
	if s.times[at] {
		return nil
	}
	s.times[at] = true
	for _, sample := range p.Sample {
		sample.Location = sample.Location[max(len(sample.Location)-maxDepth, 0):]
		for key := range sample.Label {
			if !validName.MatchString(key) {
				return fmt.Errorf("invalid label name %q", key)
			}
		}
		s.series[fmt.Sprint(labels, sample.Label)] = true
	}
	for _, t := range p.SampleType {
		s.types[fmt.Sprintf("%s:%s:%s:%s:%s", labels["__name__"], t.Type, t.Unit, p.PeriodType.Type, p.PeriodType.Unit)] = true
	}
	s.ids[sample.ID] = true
	s.got.addProfile(p)
	return nil
}

func startPyroscope(t *testing.T, failures ...connect.Code) (_ *pusherService, url string) {
	service := &pusherService{
		t: t, got: stackValues{withoutSystemNames: true}, failures: failures,
		ids: map[string]bool{}, series: map[string]bool{}, types: map[string]bool{}, times: map[string]bool{},
	}
	mux := http.NewServeMux()
	mux.Handle(pushv1connect.NewPusherServiceHandler(service))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return service, server.URL
}

func TestDeepStackKeepsItsLeafInPyroscope(t *testing.T) {
	t.Parallel()
	service, url := startPyroscope(t)
	path := filepath.Join(t.TempDir(), "deep.txt")
	check(t, os.WriteFile(path, []byte("main;"+strings.Repeat("recurse;", 3000)+"work 7\n"), 0o600))
	check(t, jprof("push", "--to", url, "--service=shop", "--label=deployment.environment=test", "--tenant=team", path))
	service.mu.Lock()
	defer service.mu.Unlock()
	stacks := slices.Collect(maps.Keys(service.got.values))
	if len(stacks) != 1 || !regexp.MustCompile(` work0;.*\[truncated].*;main0$`).MatchString(stacks[0]) {
		t.Errorf("the stacks begin with %.60q", stacks)
	}
}

func TestPyroscope(t *testing.T) {
	t.Parallel()
	service, url := startPyroscope(t, connect.CodeResourceExhausted, connect.CodeInternal, connect.CodeUnavailable)
	push(t, &service.got, "--to", url, "--tenant=team")

	service.mu.Lock()
	defer service.mu.Unlock()
	for _, name := range []string{
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds", "process_cpu:samples:count:cpu:nanoseconds", "wall:wall:nanoseconds:wall:nanoseconds",
		"memory:alloc_space:bytes:space:bytes", "memory:inuse_objects:count:space:bytes", "mutex:delay:nanoseconds:contentions:count",
		"page_faults:page_faults:count:page_faults:count",
	} {
		if !service.types[name] {
			t.Errorf("%s is not among %v", name, service.types)
		}
	}
	if len(service.series) > 1000 {
		t.Errorf("it has made %d series", len(service.series))
	}
}
