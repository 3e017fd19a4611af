package push

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/pushtest"
	"jprof/internal/testutil/reporttest"
)

type rig struct {
	*testing.T
	server *pushtest.Server
	config protocol.Config
	dir    string
	want   pushtest.Totals
	said   jvmtest.Output
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	server := pushtest.Start(t)
	return &rig{T: t, server: server, config: protocol.Config{URL: server.URL}, dir: t.TempDir(), want: pushtest.Totals{}}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, &r.said)
	}
}

func (r *rig) periods(count, stacks int) []string {
	return pushtest.Periods(r, r.dir, count, stacks, r.want)
}

func (r *rig) open(o spool.Options) (*Pusher, error) {
	server, err := protocol.New(r.config)
	r.check(err)
	p := New(server, "", func(format string, args ...any) { fmt.Fprintf(&r.said, format+"\n", args...) })
	folder, err := attach.OpenFolder(r.dir)
	r.check(err)
	_, err = p.AddFolder(folder, o)
	return p, err
}

// once sends what is in the folder.
func (r *rig) once(remove bool) error {
	p, err := r.open(spool.Options{Remove: remove})
	r.check(err)
	ended, end := context.WithCancel(context.Background())
	end()
	return p.Run(ended, time.Minute)
}

// follow sends until its result is called.
func (r *rig) follow() func() error {
	p, err := r.open(spool.Options{Remove: true})
	r.check(err)
	ctx, end := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- p.Run(ctx, time.Minute) }()
	return func() error {
		end()
		return <-result
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			r.Fatalf("waited in vain until %s\n%s", what, &r.said)
		}
	}
}

func (r *rig) left() []string {
	paths, _ := filepath.Glob(filepath.Join(r.dir, "profile-*"))
	return paths
}

func (r *rig) fails(err error, texts ...string) {
	r.Helper()
	for _, text := range texts {
		if all := fmt.Sprint(err, "\n", &r.said); err == nil || !strings.Contains(all, text) {
			r.Errorf("it does not fail with %q: %s", text, all)
		}
	}
}

func TestKeptFilesAreSentOnceToEachServer(t *testing.T) {
	r := newRig(t)
	paths := r.periods(3, 10)
	r.check(os.WriteFile(filepath.Join(r.dir, "notes.pb.gz"), nil, 0o600))
	r.check(errors.Join(r.once(false), r.once(false)))
	r.server.Totals().Check(t, r.want)
	if got := r.server.Parts()[0].Labels; fmt.Sprint(got) != "map[__delta__:false __name__:process_cpu hostname:web-1 pid:4711 service_name:shop]" {
		t.Errorf("the labels are %v", got)
	}
	r.config.Tenant = "other"
	r.check(r.once(false))
	if len(r.server.Parts()) != 6 || !slices.Equal(r.left(), paths) {
		t.Errorf("%d parts have arrived, and %q are left", len(r.server.Parts()), r.left())
	}
}

func TestNoPeriodIsLostOrRepeated(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"429":   func(w http.ResponseWriter) { pushtest.Fail(w, 429, "push rate limit exceeded") },
		"500":   func(w http.ResponseWriter) { pushtest.Fail(w, 500, "ingester is down") },
		"503":   func(w http.ResponseWriter) { http.Error(w, "no upstream", http.StatusServiceUnavailable) },
		"401":   func(w http.ResponseWriter) { pushtest.Fail(w, 401, "expired") },
		"302":   func(w http.ResponseWriter) { w.Header().Set("Location", "/login"); w.WriteHeader(302) },
		"page":  func(w http.ResponseWriter) { fmt.Fprint(w, "<html>Welcome</html>") },
		"proxy": func(w http.ResponseWriter) { http.Error(w, "plain HTTP was sent to an HTTPS port", 400) },
		"reset": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var failed atomic.Int32
			r.server.Set(func(w http.ResponseWriter, _ *http.Request, _ pushtest.Part) bool {
				failed.Add(1)
				answer(w)
				return false
			})
			paths, end := r.periods(4, 10), r.follow()
			r.await("it logs the failure", func() bool { return strings.Contains(r.said.String(), "wait on disk") })
			if !slices.Equal(r.left(), paths) || failed.Load() == 0 {
				t.Errorf("%q are left", r.left())
			}
			r.server.Set(nil)
			r.await("all files are gone", func() bool { return len(r.left()) == 0 })
			r.check(end())
			r.server.Totals().Check(t, r.want)
		})
	}
}

func TestEmptyPageDeletesNothing(t *testing.T) {
	r := newRig(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/html") }))
	defer proxy.Close()
	paths := r.periods(2, 10)
	for _, name := range []string{protocol.OTLP, protocol.Pyroscope} {
		r.config.URL, r.config.Protocol = proxy.URL, name
		r.fails(r.once(true), "check the URL")
		if !slices.Equal(r.left(), paths) {
			t.Fatalf("with %s, %q are left", name, r.left())
		}
	}
}

// The server keeps one profile for each series and millisecond, so a restart must not use a time again.
func TestPartsHaveTheirOwnTimesAcrossRestarts(t *testing.T) {
	r := newRig(t)
	r.periods(1, 900)
	for runs := 1; len(r.left()) > 0 && runs < 20; runs++ {
		r.server.Set(func(w http.ResponseWriter, _ *http.Request, p pushtest.Part) bool {
			if len(p.Sample) > 400 {
				return pushtest.Fail(w, 400, "uncompressed profile payload size exceeds limit of 100 kB")
			}
			return len(r.server.Parts()) < runs || pushtest.Fail(w, 401, "expired")
		})
		_ = r.once(true) // it gives up after one part
	}
	r.server.Totals().Check(t, r.want)
}

func TestServerThatIsDownAtFirst(t *testing.T) {
	r := newRig(t)
	// A socket that does not listen refuses connections, and keeps its port from others.
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	r.check(errors.Join(err, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})))
	address, err := unix.Getsockname(fd)
	r.check(err)
	r.config.URL = fmt.Sprint("http://127.0.0.1:", address.(*unix.SockaddrInet4).Port)
	r.periods(3, 10)

	p, err := r.open(spool.Options{Remove: true})
	r.check(err)
	ended, end := context.WithCancel(context.Background())
	end()
	r.fails(p.Run(ended, 100*time.Millisecond), "cannot push 3 profiles")

	stop, socket := r.follow(), os.NewFile(uintptr(fd), "")
	r.await("it logs the failure", func() bool { return strings.Contains(r.said.String(), "connection refused") })
	late := pushtest.Unstarted(t)
	r.check(errors.Join(unix.Listen(fd, 16), late.Listener.Close()))
	late.Listener, err = net.FileListener(socket)
	r.check(errors.Join(err, socket.Close()))
	late.Start()
	r.check(stop())
	late.Totals().Check(t, r.want)
}

func TestSlowServerGetsSeveralAtOnce(t *testing.T) {
	r := newRig(t)
	var waiting atomic.Int32
	all := make(chan struct{})
	r.server.Set(func(_ http.ResponseWriter, request *http.Request, _ pushtest.Part) bool {
		if waiting.Add(1) == parallel {
			close(all)
		}
		select {
		case <-all:
		case <-request.Context().Done():
		}
		return true
	})
	r.periods(2*parallel, 10)
	r.check(r.once(true))
	r.server.Totals().Check(t, r.want)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	r := newRig(t)
	times := make(chan time.Time, 2)
	r.server.Set(func(w http.ResponseWriter, _ *http.Request, _ pushtest.Part) bool {
		times <- time.Now()
		w.Header().Set("Retry-After", "1")
		return len(times) == 2 || pushtest.Fail(w, 429, "later")
	})
	r.periods(1, 10)
	r.check(r.once(true))
	if first, second := <-times, <-times; second.Sub(first) < time.Second {
		t.Errorf("it came back after %v", second.Sub(first))
	}
}

func TestOneBadPeriodHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	paths := r.periods(5, 10)
	first, _ := jvmtest.Read(t, paths[0])
	var cured atomic.Bool
	r.server.Set(func(w http.ResponseWriter, _ *http.Request, p pushtest.Part) bool {
		switch p.TimeNanos - first.TimeNanos {
		case 0:
			return cured.Load() || pushtest.Fail(w, 500, "it crashes the server")
		case 10e9:
			return pushtest.Fail(w, 400, "profile is outside of ingestion window")
		}
		return true
	})
	r.check(os.Truncate(paths[2], 100))
	end := r.follow()
	r.await("the others have gone", func() bool { return slices.Equal(r.left(), paths[:3]) })
	cured.Store(true)
	r.fails(end(), "2 profiles could not be delivered", "outside of ingestion window", "is truncated")
	r.check(r.once(true))
	if !slices.Equal(r.left(), paths[1:3]) || len(r.server.Parts()) != 3 {
		t.Errorf("%q are left, and %d have arrived", r.left(), len(r.server.Parts()))
	}
}

func TestPartsFitTheServer(t *testing.T) {
	for _, limit := range []int{partSamples, 700} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			r := newRig(t)
			r.server.Set(func(w http.ResponseWriter, _ *http.Request, p pushtest.Part) bool {
				var plain strings.Builder
				if _ = p.WriteUncompressed(&plain); plain.Len() > 2e6 {
					t.Errorf("a part has %d bytes", plain.Len())
				}
				return len(p.Sample) <= limit || pushtest.Fail(w, 400, "the profile exceeds the samples count limit")
			})
			r.periods(1, 20_000)
			r.check(r.once(true))
			r.server.Totals().Check(t, r.want)
		})
	}
}

func TestCredentialsStayHidden(t *testing.T) {
	r := newRig(t)
	const token = "s3cret-Token"
	r.config.TokenFile = filepath.Join(t.TempDir(), "token")
	r.check(os.WriteFile(r.config.TokenFile, []byte("\ufeff "+token+"\r\n"), 0o600))
	r.periods(1, 10)
	for user, want := range map[string]string{"": "Bearer " + token, "me": "Basic bWU6czNjcmV0LVRva2Vu"} {
		r.config.User = user
		r.server.Set(func(w http.ResponseWriter, _ *http.Request, p pushtest.Part) bool {
			if got := p.Header.Get("Authorization"); got != want {
				t.Errorf("the header is %q", got)
			}
			return pushtest.Fail(w, 401, "bad "+want)
		})
		err := r.once(true)
		r.fails(err, "401", "[hidden]")
		if strings.Contains(fmt.Sprint(err, &r.said), strings.Fields(want)[1]) {
			t.Errorf("it shows the token: %v", err)
		}
	}
}

func TestCertificatesAreVerified(t *testing.T) {
	r := newRig(t)
	secure := pushtest.Unstarted(t)
	secure.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	secure.StartTLS()
	r.config.URL = secure.URL
	r.periods(1, 10)
	r.fails(r.once(true), "not trusted", "--ca")
	r.config.CA = filepath.Join(t.TempDir(), "ca.pem")
	key, err := x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	r.check(errors.Join(err, os.WriteFile(r.config.CA, both, 0o600)))
	r.config.Cert = r.config.CA
	r.check(r.once(true))
	secure.Totals().Check(t, r.want)
}

func TestPushersShareAFolderOnlyIfNoneLosesByIt(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		firstRemoves, secondRemoves bool
		tenant                      string
		want                        error
	}{{false, false, "", spool.ErrTaken}, {false, false, "b", nil}, {true, false, "b", spool.ErrTaken}, {false, true, "b", spool.ErrTaken}} {
		r.config.Tenant = ""
		first, err := r.open(spool.Options{Remove: c.firstRemoves})
		r.check(err)
		r.config.Tenant = c.tenant
		second, err := r.open(spool.Options{Remove: c.secondRemoves})
		if !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
		first.closeSources()
		second.closeSources()
	}
}

func TestPeriodInProgressIsSentOnlyIfItsJVMIsDead(t *testing.T) {
	r := newRig(t)
	const absent = 1 << 30
	for i, c := range []struct {
		space string
		age   time.Duration
		sent  bool
	}{{control.OwnSpace(), 0, true}, {"elsewhere 1", 0, false}, {"elsewhere 1", time.Hour, true}} {
		p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: 1 << i})
		p.Comments = []string{fmt.Sprint("pid: ", absent), "pid-space: " + c.space}
		path := filepath.Join(r.dir, fmt.Sprintf("profile-1-20270102T030405Z-%04d-000001.pb.gz", i)+output.PartSuffix)
		pushtest.Write(t, path, p)
		// A time ahead stands for a file that has just been written, however slow this test is.
		r.check(os.Chtimes(path, time.Time{}, time.Now().Add(10*time.Minute-c.age)))
		if c.sent {
			r.want.Add(p)
		}
	}
	r.check(r.once(true))
	r.server.Totals().Check(t, r.want)
}

func TestLinksAndPipesAreNotFollowed(t *testing.T) {
	r := newRig(t)
	outside := pushtest.Periods(t, t.TempDir(), 2, 10, r.want)
	r.check(os.Symlink(outside[0], filepath.Join(r.dir, filepath.Base(outside[0]))))
	r.check(unix.Mkfifo(filepath.Join(r.dir, filepath.Base(outside[1])), 0o600))
	r.fails(r.once(true), "it is a link, or no regular file")
	if len(r.server.Parts()) != 0 {
		t.Error("a file from outside has been sent")
	}
	lock := filepath.Join(r.dir, ".jprof-push")
	r.check(errors.Join(os.Remove(lock), os.Symlink(outside[0], lock)))
	_, err := r.open(spool.Options{})
	r.fails(err, "it is a link")
}
