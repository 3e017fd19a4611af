package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/target/attach"
)

// A claim is a file by which a pusher that is started again recognises the private folders that it was
// sending. Any user can make a folder in /tmp, and put any file in it. So a claim is written with the
// pusher's own rights, and counts only if the pusher's user owns it. It names its folder, so that it
// is void anywhere else.

func claimName(destination string) string { return ledgerName(destination) + ".claim" }

func claimText(folder *attach.Folder, destination, claim string) ([]byte, error) {
	info, err := folder.Stat()
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%q %q %q %d\n", claim, destination, filepath.Base(folder.Path), ownerOf(info)), nil
}

func ownerOf(info os.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// openClaim uses the pusher's own rights, where the folder's methods use those of the folder's user.
// It follows no link.
func openClaim(folder *attach.Folder, destination string, flag int) (*os.File, error) {
	var path string
	if err := folder.Use(func(at func(string) string) error {
		path = at(claimName(destination))
		return nil
	}); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0o400)
}

// Claim marks the folder as this pusher's, if it is private and the options have a claim.
func (s *Spool) Claim() error {
	o := s.options
	if !o.Private || o.Claim == "" || IsClaimed(s.folder, o.Destination, o.Claim) {
		return nil
	}
	text, err := claimText(s.folder, o.Destination, o.Claim)
	if err != nil {
		return err
	}
	_ = s.folder.Remove(claimName(o.Destination)) // an earlier pusher's, if there is one
	file, err := openClaim(s.folder, o.Destination, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Close())
	}
	return s.folder.Describe("write", claimName(o.Destination), err)
}

// IsClaimed reports whether a pusher of our own user has put this claim on the folder.
func IsClaimed(folder *attach.Folder, destination, claim string) bool {
	want, err := claimText(folder, destination, claim)
	if err != nil {
		return false
	}
	file, err := openClaim(folder, destination, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	const writableByOthers = 0o022
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || ownerOf(info) != os.Geteuid() || info.Mode()&writableByOthers != 0 {
		return false
	}
	got, err := io.ReadAll(io.LimitReader(file, int64(len(want)+1)))
	return err == nil && bytes.Equal(got, want)
}
