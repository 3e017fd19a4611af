package protocol

import (
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// Verdict says what to do about a failure.
type Verdict int

// Verdicts.
const (
	// Unavailable is a server that is down or busy: wait, and send the same again.
	Unavailable Verdict = iota
	// ServerError may be caused by this profile: wait, and let other profiles go first.
	ServerError
	// Misconfigured needs action by the user: the address, the credentials or the certificate are wrong.
	Misconfigured
	// TooLarge means that the server needs smaller parts.
	TooLarge
	// Refused means that the server will never take this part.
	Refused
)

// Failure is a part that the server has not taken.
type Failure struct {
	Verdict Verdict
	After   time.Duration // how long the server asks us to wait

	text, reason string // our description, and the server's message
}

func (f *Failure) Error() string {
	if f.reason == "" {
		return f.text
	}
	return f.text + " (" + f.reason + ")"
}

// Cause is the same for failures that differ only in the server's details.
func (f *Failure) Cause() string { return f.text }

const checkAddress = "; check the URL, and --protocol"

// exceedsSize matches how Pyroscope, Connect, gRPC and net/http say that.
var exceedsSize = regexp.MustCompile(`exceeds the (size|samples count) limit|size exceeds limit|larger than (configured )?max|body too large|exceeds maximum allowed size`)

// classify interprets an answer. It gives nil for a part that has arrived.
func classify(d dialect, status int, header http.Header, body []byte) *Failure {
	contentType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if status/100 == 2 {
		return d.accepted(contentType, body)
	}
	f := &Failure{text: fmt.Sprint("it answers ", status, " ", http.StatusText(status)), reason: d.reason(contentType, body), After: retryAfter(header.Get("Retry-After"))}
	if f.reason == "" && contentType == "text/plain" {
		f.reason = string(body)
	}
	switch {
	case status == http.StatusRequestEntityTooLarge || exceedsSize.MatchString(f.reason):
		f.Verdict = TooLarge
	case status == http.StatusRequestTimeout || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		f.Verdict = Unavailable
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusProxyAuthRequired:
		f.Verdict, f.text = Misconfigured, f.text+"; check "+TokenVariable+" or --token-file, --user and --tenant"
	// Only the protocol's own refusal gives a part up. A proxy's is about the request, as when it expects TLS.
	case (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && d.reason(contentType, body) != "":
		f.Verdict = Refused
	// Pyroscope also answers 429 to a profile that would make too many series.
	case status == http.StatusTooManyRequests || status == http.StatusConflict || status >= http.StatusInternalServerError && status != http.StatusNotImplemented || status == http.StatusBadRequest:
		f.Verdict = ServerError
	default:
		f.Verdict, f.text = Misconfigured, f.text+checkAddress
	}
	return f
}

// retryAfter reads seconds or a date. A wrong clock or header must not stop delivery for long.
func retryAfter(value string) time.Duration {
	const longest = 10 * time.Minute
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}
