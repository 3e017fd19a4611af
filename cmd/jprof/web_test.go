package main

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/pushtest"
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
	get := func(client *http.Client, host, path string) (int, string) {
		request, err := http.NewRequest(http.MethodGet, address+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = host
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(body)
	}
	if status, page := get(http.DefaultClient, "", "/"); status != http.StatusOK || !strings.Contains(page, "work") || strings.Contains(page, "<b>work") {
		t.Errorf("status %d; the page must hold the name, as text", status)
	}
	if status, _ := get(http.DefaultClient, "elsewhere.invalid", "/ui/flamegraph"); status != http.StatusForbidden {
		t.Errorf("a request under another host name got status %d", status)
	}
	second := exec.CommandContext(t.Context(), "jprof", "web", "--no-browser", "--port", address[strings.LastIndexByte(address, ':')+1:], "-")
	second.Stdin = strings.NewReader("main 1\n")
	if said, err := second.CombinedOutput(); err == nil || !strings.Contains(string(said), "cannot listen") || strings.Contains(string(said), "http://") {
		t.Errorf("on a port that is taken it says %s", said)
	}
	t.Run("another user", func(t *testing.T) {
		for _, path := range []string{"/ui/flamegraph", "/ui/download"} {
			if status, _ := get(pushtest.ClientOf(t, 65534), "", path); status != http.StatusForbidden {
				t.Errorf("%s gives status %d", path, status)
			}
		}
	})
}
