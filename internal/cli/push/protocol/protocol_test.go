package protocol

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"jprof/internal/cli/profile/load"
	"jprof/internal/cli/push/part"
	"jprof/internal/shared/wire"
	"jprof/internal/testutil/reporttest"
)

func TestURLs(t *testing.T) {
	t.Setenv(TokenVariable, "")
	for url, want := range map[string]string{
		"http://a:4040":                               "http://a:4040/push.v1.PusherService/Push",
		"HTTPS://a/prefix/":                           "https://a/prefix/push.v1.PusherService/Push",
		"http://a/push.v1.PusherService/Push":         "http://a/push.v1.PusherService/Push",
		"http://a:4318/":                              "http://a:4318/v1development/profiles",
		"https://a/otlp/v1development/profiles?key=1": "https://a/otlp/v1development/profiles?key=1",
		"a:4040":                 "must have the form",
		"http://me:secret@a":     "--user",
		"http://me:secret@a:b:c": "must have the form",
		"http://a:4317":          "gRPC",
	} {
		s, err := New(Config{URL: " " + url + "\n"})
		got := fmt.Sprint(err)
		if err == nil {
			got = s.url.String()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") || err == nil && strings.Contains(s.String(), "key") {
			t.Errorf("%s gives %s", url, got)
		}
	}
}

func TestOpenTelemetrysVariables(t *testing.T) {
	t.Setenv(headersVariable, " api-key = a%20b ,")
	t.Setenv(attributesVariable, "env=test,team=x")
	s, err := New(Config{URL: "http://a", Protocol: OTLP, Labels: map[string]string{"env": "prod"}})
	if err != nil || s.header.Get("Api-Key") != "a b" || fmt.Sprint(s.dialect) != "{map[env:prod team:x]}" || !s.SendsCredentialsInClear() {
		t.Fatalf("got %+v, %v", s, err)
	}
	for _, bad := range []string{"secret", "a b=secret", "a=secret%0a"} {
		t.Setenv(headersVariable, bad)
		if _, err := New(Config{URL: "http://a:4318"}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}

func TestOTLPAnswers(t *testing.T) {
	status := wire.Message{}.Number(1, 3).Text(2, "bad")
	partial := func(rejected uint64) []byte {
		return wire.Message{}.Bytes(1, wire.Message{}.Numbers(1, rejected).Text(2, "why"))
	}
	const arrived = Verdict(-1)
	for _, c := range []struct {
		status int
		body   []byte
		want   Verdict
	}{
		{200, nil, arrived}, {200, partial(0), arrived}, {200, partial(2), Refused}, {400, status, Refused}, {413, nil, TooLarge},
		{400, wire.Message{}.Text(2, "http: request body too large"), TooLarge}, {404, nil, Misconfigured}, {415, nil, Misconfigured},
		{429, status, ServerError}, {502, nil, Unavailable}, {503, status, Unavailable}, {504, nil, Unavailable}, {500, status, ServerError},
	} {
		got := arrived
		if f := classify(otlp{}, c.status, http.Header{"Content-Type": {otlpType}}, c.body); f != nil {
			got = f.Verdict
		}
		if got != c.want {
			t.Errorf("%d %q gives %d", c.status, c.body, got)
		}
	}
	if wait := retryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)); wait != 10*time.Minute {
		t.Errorf("a date gives %v", wait)
	}
}

func TestAnswersOfProxiesAndOfPyroscope(t *testing.T) {
	const wrapped = "failed to make a GRPC request: invalid_argument: "
	for _, c := range []struct {
		dialect           dialect
		status            int
		contentType, body string
		want              Verdict
	}{
		{otlp{}, 200, "text/html", "", Misconfigured},
		{otlp{}, 200, "", "", Misconfigured},
		{otlp{}, 204, "", "", Misconfigured},
		{otlp{}, 200, otlpType, "<html>", Misconfigured},
		{&pyroscope{}, 200, "text/html", "", Misconfigured},
		{otlp{}, 400, "text/plain; charset=utf-8", wrapped + "profile with labels '{}' is outside of ingestion window", Refused},
		{otlp{}, 400, "text/plain; charset=utf-8", wrapped + "the profile with labels '{}' exceeds the size limit", TooLarge},
		{otlp{}, 400, "text/plain", "plain HTTP was sent to an HTTPS port", ServerError},
		{&pyroscope{}, 400, "application/json", `{"code":"invalid_argument","message":"uncompressed profile payload size exceeds limit of 4.2 MB"}`, TooLarge},
	} {
		if f := classify(c.dialect, c.status, http.Header{"Content-Type": {c.contentType}}, []byte(c.body)); f == nil || f.Verdict != c.want {
			t.Errorf("%+v gives %#v", c, f)
		}
	}
}

func TestSeriesStayFew(t *testing.T) {
	p, err := newPyroscope(nil, []string{"user"})
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]map[string]bool{}
	for i := range 1000 {
		for _, key := range []string{"thread", "class", "http.route", "user", "span_id", "trace_id", fmt.Sprint("key", i)} {
			key, value := p.options("shop").Relabel(key, fmt.Sprint("worker-", i))
			if seen[key] == nil {
				seen[key] = map[string]bool{}
			}
			seen[key][value] = true
		}
	}
	got := fmt.Sprint(seen["thread"], len(seen["class"]), len(seen["http_route"]), len(seen["user"]), len(seen["span_id"]), len(seen["trace_id"]))
	if got != "map[worker-#:true] 0 51 1000 1000 1000" || len(seen)+5 > maxSeriesLabels {
		t.Errorf("got %s, and %d keys", got, len(seen))
	}
}

func FuzzAnswersAndNames(f *testing.F) {
	f.Add(400, "application/json", []byte(`{"message":"token"}`))
	f.Add(200, otlpType, []byte(wire.Message{}.Bytes(1, []byte{8, 1})))
	valid := regexp.MustCompile(`^(_?[a-zA-Z0-9]\w*|_)$`)
	f.Fuzz(func(t *testing.T, status int, text string, body []byte) {
		for _, d := range []dialect{otlp{}, &pyroscope{}} {
			switch failure := classify(d, status, http.Header{"Content-Type": {text}, "Retry-After": {text}}, body); {
			case failure == nil && status/100 != 2:
				t.Error("it counts as a success")
			case failure != nil && (failure.After < 0 || strings.Contains(redact(failure.reason, []string{"token"}), "token")):
				t.Errorf("it gives %+v", failure)
			}
		}
		if !valid.MatchString(labelName(text)) || !utf8.ValidString(labelValue(string(body))) {
			t.Errorf("a label is %q=%q", labelName(text), labelValue(string(body)))
		}
	})
}

// Any profile that can be read can be encoded, and the same way each time.
func FuzzEncode(f *testing.F) {
	var seed bytes.Buffer
	if err := reporttest.Profile(reporttest.Stack{Frames: []string{"a@A.java:1", "b > c", "[lost]"}, Periods: 3, Thread: "t-1", Kind: "java"}).WriteUncompressed(&seed); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := load.Parse(data)
		if err != nil {
			return
		}
		push, _ := newPyroscope(nil, nil)
		for _, d := range []dialect{push, otlp{}} {
			encode := func() (bodies [][]byte) {
				for p := range part.From(whole, part.Position{}, part.Limits{Bytes: 1000, Samples: 10}, d.options("")) {
					body, err := d.encode(Origin{}, p)
					if err != nil {
						t.Fatal(err)
					}
					bodies = append(bodies, body)
				}
				return bodies
			}
			if first, second := encode(), encode(); !slices.EqualFunc(first, second, bytes.Equal) {
				t.Error("two encodings differ")
			}
		}
	})
}
