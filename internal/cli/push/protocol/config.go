package protocol

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/secret"
)

// Variables of the environment.
const (
	TokenVariable      = "JPROF_PUSH_TOKEN"
	headersVariable    = "OTEL_EXPORTER_OTLP_HEADERS"
	attributesVariable = "OTEL_RESOURCE_ATTRIBUTES"
)

// Config is what the user has said of a server.
type Config struct {
	URL, Protocol           string
	TokenFile, User, Tenant string
	CA, Cert, Key           string // files
	Labels                  map[string]string
	ExactLabels             []string
}

// New checks all that can be checked without asking the server.
func New(c Config) (s *Server, err error) {
	s = &Server{header: http.Header{"User-Agent": {"jprof"}}, user: c.User, token: secret.Source{File: c.TokenFile, Variable: TokenVariable}}
	if s.url, err = parseURL(c.URL); err != nil {
		return nil, err
	}
	if c.Protocol == OTLP || c.Protocol == "" && (s.url.Port() == "4318" || strings.HasSuffix(s.url.Path, otlpPath)) {
		s.dialect, err = s.newOTLP(c.Labels)
	} else {
		s.dialect, err = newPyroscope(c.Labels, c.ExactLabels)
	}
	if err != nil {
		return nil, err
	}
	s.url.Path, s.url.RawPath = strings.TrimSuffix(s.url.Path, s.dialect.path())+s.dialect.path(), ""
	s.dialect.headers(s.header)
	if c.Tenant != "" {
		s.header.Set("X-Scope-OrgID", c.Tenant)
	}
	if token, err := s.token.Read(); err != nil {
		return nil, err
	} else if token == "" && c.User != "" {
		return nil, errors.New("--user needs a password, in " + TokenVariable + " or --token-file")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	transport.TLSClientConfig, err = c.tls()
	// A redirect may turn the request into one without a body, or lead the token elsewhere.
	s.client = &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s, err
}

// parseURL does not repeat what it refuses, which may have a password in it.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the server's URL must have the form http://HOST:PORT or https://HOST:PORT")
	case u.User != nil:
		return nil, errors.New("every user can see a command line, so give the name with --user, and the password in " + TokenVariable + " or --token-file")
	case u.Port() == "4317":
		return nil, errors.New("port 4317 is for OTLP over gRPC; use the collector's HTTP port, as a rule 4318")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	return u, nil
}

var headerForm = regexp.MustCompile(`^[\w.~+-]+=[^\x00-\x1f\x7f]*$`)

func (s *Server) newOTLP(given map[string]string) (dialect, error) {
	headers, err := pairs(headersVariable)
	if err != nil {
		return nil, err
	}
	for name, value := range headers {
		if !headerForm.MatchString(name + "=" + value) {
			return nil, errors.New(headersVariable + " has a name or a value that HTTP does not allow")
		}
		s.header.Set(name, value)
		s.secrets = append(s.secrets, value, value[strings.LastIndexByte(value, ' ')+1:]) // with and without a scheme
	}
	labels, err := pairs(attributesVariable)
	maps.Copy(labels, given)
	return otlp{labels}, err
}

// pairs reads a variable of OpenTelemetry's, "key=value,key=value" with percent escapes.
func pairs(variable string) (map[string]string, error) {
	all := map[string]string{}
	for item := range strings.SplitSeq(os.Getenv(variable), ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, value, found := strings.Cut(item, "=")
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if key = strings.TrimSpace(key); err != nil || !found || key == "" {
			return all, fmt.Errorf("%s must have the form key=value,key=value", variable)
		}
		all[strings.ToValidUTF8(key, "")] = strings.ToValidUTF8(value, "")
	}
	return all, nil
}

func (c Config) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if c.CA != "" {
		pem, err := os.ReadFile(c.CA)
		if err != nil {
			return nil, fmt.Errorf("cannot read --ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(load.Text(pem))) {
			return nil, fmt.Errorf("%s has no certificate in PEM form", c.CA)
		}
	}
	if c.Cert == "" && c.Key == "" {
		return config, nil
	}
	// It is read for each connection, since certificates are renewed while we run.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return secret.KeyPair(c.Cert, c.Key)
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
