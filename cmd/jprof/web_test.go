package main

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"jprof/internal/testutil/jvmtest"
)

func TestWebServesPprofOnLoopback(t *testing.T) {
	jvmtest.Once(t)
	cmd := exec.CommandContext(t.Context(), "jprof", "web", "--no-browser", "-")
	cmd.Stdin = strings.NewReader("main;</script><b>work 3\n")
	messages, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // killed with the test's context
	line, _ := bufio.NewReader(messages).ReadString('\n')
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	if address == "" {
		t.Fatalf("no address in %q", line)
	}
	get := func(host string) (int, string) {
		request, err := http.NewRequest(http.MethodGet, address+"/ui/flamegraph", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = host
		for tries := 0; ; tries++ { // the address is printed just before it is served
			response, err := http.DefaultClient.Do(request)
			if err == nil {
				body, _ := io.ReadAll(response.Body)
				_ = response.Body.Close()
				return response.StatusCode, string(body)
			}
			if tries == 600 {
				t.Fatal(err)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	if status, page := get(""); status != http.StatusOK || !strings.Contains(page, "work") || strings.Contains(page, "<b>work") {
		t.Errorf("status %d; the page must hold the name, as text", status)
	}
	if status, _ := get("elsewhere.invalid"); status != http.StatusForbidden {
		t.Errorf("a request under another host name got status %d", status)
	}
}
