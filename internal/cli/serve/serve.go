// Package serve offers a running JVM's profiles over HTTP, as net/http/pprof does those of a Go
// program.
package serve

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/loopback"
	"jprof/internal/cli/secret"
)

// TokenVariable is the environment variable that has the token, unless a file does.
const TokenVariable = "JPROF_SERVE_TOKEN"

const (
	root        = "/debug/pprof/"
	maxRequests = 64 // at once; each holds a profile while it waits
)

// Listen refuses an address that other machines can reach, unless there is a token. A port alone
// means 127.0.0.1.
func Listen(address string, token secret.Source) (net.Listener, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/"))
	if err != nil {
		return nil, fmt.Errorf("bad --listen: %w; use HOST:PORT, or a port", err)
	}
	if value, err := token.Read(); err != nil {
		return nil, err
	} else if value == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("other machines can reach %s, so it needs a token, in %s or --token-file; or listen on 127.0.0.1:%d", address, TokenVariable, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w; give another address with --listen", address, errors.Unwrap(err))
	}
	return listener, nil
}

// Source gives the profile of a whole recording, as of now. Its callers change nothing in it.
type Source interface {
	Now(context.Context) (*profile.Profile, error)
	// Ended is closed when Now will give nothing newer.
	Ended() <-chan struct{}
}

// Handler serves the endpoints to those who have the token. If there is none, it serves only our own
// user, the JVM's and root.
func Handler(source Source, token secret.Source, jvmUID int) http.Handler {
	e := &endpoints{source: source, encoders: make(chan struct{}, 2)}
	mux, admitted := http.NewServeMux(), make(chan struct{}, maxRequests)
	mux.HandleFunc("GET /{$}", e.index)
	mux.HandleFunc("GET "+root+"{$}", e.index)
	mux.HandleFunc("GET "+root+"{name}", func(w http.ResponseWriter, r *http.Request) { e.profile(w, r, r.PathValue("name")) })
	mux.HandleFunc("GET /debug/fgprof", func(w http.ResponseWriter, r *http.Request) { e.profile(w, r, "wall") })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !allow(w, r, token, jvmUID) {
			return
		}
		select {
		case admitted <- struct{}{}:
			defer func() { <-admitted }()
			mux.ServeHTTP(w, r)
		default:
			refuse(w, http.StatusServiceUnavailable, "%d requests are being served, which is the limit", maxRequests)
		}
	})
}

// allow takes the token as a bearer token, or as a password, which is what go tool pprof can send.
func allow(w http.ResponseWriter, r *http.Request, token secret.Source, jvmUID int) bool {
	want, err := token.Read() // each time, since tokens are renewed while we run
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "the server cannot read its token")
		return false
	}
	if want == "" {
		err := loopback.Check(r, jvmUID)
		if err != nil {
			refuse(w, http.StatusForbidden, "%v; to let others in, give jprof serve a token with --token-file", err)
		}
		return err == nil
	}
	_, given, ok := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); !ok && strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	if subtle.ConstantTimeCompare(a[:], b[:]) != 1 {
		w.Header().Set("WWW-Authenticate", `Basic realm="jprof"`)
		refuse(w, http.StatusUnauthorized, "give the token, as a bearer token or as the password")
		return false
	}
	return true
}

// refuse sets the header that makes go tool pprof show the text.
func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("X-Go-Pprof", "1")
	http.Error(w, fmt.Sprintf(format, args...), status)
}
