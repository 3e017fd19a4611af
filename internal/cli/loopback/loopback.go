// Package loopback decides who may use an HTTP server on a loopback address, to which every user of
// the machine can connect.
package loopback

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Check fails unless a request comes from a process of root, of our own user, or of one of the others.
func Check(r *http.Request, others ...int) error {
	// A web page in the user's browser can reach loopback through a DNS name that its author controls.
	if host := (&url.URL{Host: r.Host}).Hostname(); !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return errors.New("the host must be localhost or a loopback address")
	}
	uid, err := peerUID(r)
	if err != nil {
		return fmt.Errorf("cannot tell which user is asking: %w", err)
	}
	if uid != 0 && uid != os.Geteuid() && !slices.Contains(others, uid) {
		return fmt.Errorf("user %d may not read another user's profile", uid)
	}
	return nil
}

// peerUID finds the owner of the client's socket in the kernel's tables. TCP has no SO_PEERCRED.
func peerUID(r *http.Request) (int, error) {
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if !isTCP || err != nil {
		return 0, errors.New("the connection is not TCP")
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	// An IPv6 socket can connect to an IPv4 address, as Java's do.
	//nolint:staticcheck // netlink is faster, but needs a kernel module that /proc does not
	for _, table := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} {
		sockets, err := table()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		for _, s := range sockets {
			// A socket that its process has closed has no inode, and may be listed as root's.
			if s.Inode != 0 && s.LocalPort == uint64(client.Port()) && s.RemPort == uint64(server.Port) &&
				s.LocalAddr.Equal(client.Addr().AsSlice()) && s.RemAddr.Equal(server.IP) {
				return int(s.UID), nil
			}
		}
	}
	return 0, errors.New("no process of this machine has the connection")
}
