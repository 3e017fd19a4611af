package loopback

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/testutil/pushtest"
)

const allowed, stranger = 1234, 65534

// start gives a server's address, and the result of Check for each request. It checks once proceed is closed.
func start(t *testing.T, proceed <-chan struct{}) (*net.TCPAddr, <-chan error) {
	results := make(chan error, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-proceed
		results <- Check(r, allowed)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr), results
}

func atOnce() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}

func TestUsers(t *testing.T) {
	address, results := start(t, atOnce())
	for uid, want := range map[int]string{0: "<nil>", allowed: "<nil>", stranger: "user 65534 may not"} {
		response, err := pushtest.ClientOf(t, uid).Get(fmt.Sprint("http://", address))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if got := fmt.Sprint(<-results); !strings.HasPrefix(got, want) {
			t.Errorf("user %d gets %s", uid, got)
		}
	}
}

func TestHosts(t *testing.T) {
	address, results := start(t, atOnce())
	for host, want := range map[string]bool{"127.0.0.1:6060": true, "[::1]:6060": true, "LocalHost": true, "rebound.example:6060": false} {
		conn, err := net.DialTCP("tcp", nil, address)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", host)
		if err := <-results; (err == nil) != want {
			t.Errorf("%s gets %v", host, err)
		}
		_ = conn.Close()
	}
}

const request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"

func TestIPv6SocketToIPv4Address(t *testing.T) {
	address, results := start(t, atOnce())
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EAFNOSUPPORT) {
		t.Skip("the kernel has no IPv6")
	}
	socket := os.NewFile(uintptr(fd), "")
	defer func() { _ = socket.Close() }()
	if err := unix.Connect(fd, &unix.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP.To16())}); err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(socket, request)
	if err := <-results; err != nil {
		t.Error(err)
	}
}

// The kernel lists a socket that has been closed as root's.
func TestClosedSocketIsNobodys(t *testing.T) {
	closed := make(chan struct{})
	address, results := start(t, closed)
	conn, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(conn, request)
	_ = conn.Close()
	close(closed)
	if err := <-results; err == nil {
		t.Error("the request is allowed")
	}
}
