package protocol

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/push/part"
	"jprof/internal/cli/secret"
)

// requestTimeout is long, because a request that is given up may yet arrive, and is then repeated.
const requestTimeout = time.Minute

// Server is a destination for profiles. It is safe for concurrent use.
type Server struct {
	url     *url.URL
	dialect dialect
	client  *http.Client
	header  http.Header
	user    string
	token   secret.Source
	secrets []string
}

// String leaves out the query, which may have a key in it.
func (s *Server) String() string {
	return s.url.Scheme + "://" + s.url.Host + strings.TrimSuffix(s.url.Path, s.dialect.path())
}

// Identity is the same for two destinations that store a profile in the same place.
func (s *Server) Identity() string {
	return strings.ToLower(s.url.Host) + s.url.Path + " " + s.header.Get("X-Scope-OrgID") + " " + s.user
}

// SendsCredentialsInClear reports whether credentials would cross a network unencrypted.
func (s *Server) SendsCredentialsInClear() bool {
	token, _ := s.token.Read()
	host := s.url.Hostname()
	return (token != "" || len(s.secrets) > 0) && s.url.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

// Options say how this server wants a service's profiles.
func (s *Server) Options(service string) kind.Options { return s.dialect.options(service) }

// Encode gives the body of a part's request. It may change the part.
func (s *Server) Encode(o Origin, p *part.Part) ([]byte, error) { return s.dialect.encode(o, p) }

// Send makes one request. It gives nil if the server has acknowledged it.
func (s *Server) Send(ctx context.Context, encoded []byte) *Failure {
	token, err := s.token.Read() // each time, since tokens are renewed while we run
	if err != nil {
		return &Failure{Verdict: Misconfigured, text: err.Error()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.String(), bytes.NewReader(encoded))
	if err != nil {
		return describe(err)
	}
	request.Header = s.header.Clone()
	if s.user != "" {
		request.SetBasicAuth(s.user, token)
	} else if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return describe(err)
	}
	defer func() { _ = response.Body.Close() }()
	const longestAnswer = 64 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestAnswer)) // the status decides, even if the body is cut short
	f := classify(s.dialect, response.StatusCode, response.Header, body)
	if f != nil {
		_, credentials, _ := strings.Cut(request.Header.Get("Authorization"), " ")
		f.reason = redact(f.reason, append([]string{credentials, token, s.url.RawQuery}, s.secrets...))
	}
	return f
}

// redact makes a server's message fit for a log. It may repeat the request's headers.
func redact(reason string, secrets []string) string {
	const longest = 400
	for _, hidden := range secrets {
		if hidden != "" {
			reason = strings.ReplaceAll(reason, hidden, "[hidden]")
		}
	}
	reason = strings.Join(strings.Fields(reason), " ")
	return strings.ToValidUTF8(reason[:min(len(reason), longest)], "")
}

func describe(err error) *Failure {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL
	}
	f := &Failure{Verdict: Unavailable, text: "it cannot be reached", reason: err.Error()}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.Verdict, f.text = Misconfigured, "its certificate is not trusted; give its authority's with --ca"
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		f.Verdict, f.text = Misconfigured, "it does not speak TLS; check the URL"
	} else if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		f.text = "it does not answer"
	}
	return f
}
