package pushtest

import (
	"context"
	"net"
	"net/http"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/testutil/jvmtest"
)

// ClientOf gives an HTTP client whose sockets belong to another user. It needs root, and URLs with
// numeric addresses.
func ClientOf(t testing.TB, uid int) *http.Client {
	t.Helper()
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		// A socket gets the file-system user id of the thread that makes it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := unix.Setfsuid(uid); err != nil {
			return nil, err
		}
		defer func() { _ = unix.Setfsuid(0) }()
		return net.Dial(network, address)
	}}}
}
