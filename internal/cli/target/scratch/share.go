package scratch

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// share admits JVMs of any user, because a command of root's may drop its privileges, as the entry points
// of containers do. Anybody may write to the new Path, but nobody can list its parent to learn its name.
func (f *Folder) share() error {
	f.Path = filepath.Join(f.top, rand.Text())
	if err := errors.Join(os.Mkdir(f.Path, 0o700), os.Chmod(f.Path, fs.ModeSticky|0o777), os.Chmod(f.top, 0o711)); err != nil {
		return err
	}
	// A JVM that passes its flags on shows the name to everybody, in its child's command line. Where the
	// file system has ACLs, the files stay private even then.
	_ = unix.Setxattr(f.Path, "system.posix_acl_default", ownerOnlyACL(), 0)
	return nil
}

// ownerOnlyACL is the kernel's form of the ACL u::rwx,g::---,o::---.
func ownerOnlyACL() []byte {
	const version, owner, group, others, noID = 2, 0x01, 0x04, 0x20, 0xffffffff
	acl := binary.LittleEndian.AppendUint32(nil, version)
	for _, entry := range [][2]uint16{{owner, 0o7}, {group, 0}, {others, 0}} {
		acl = binary.LittleEndian.AppendUint16(acl, entry[0])
		acl = binary.LittleEndian.AppendUint16(acl, entry[1])
		acl = binary.LittleEndian.AppendUint32(acl, noID)
	}
	return acl
}

// canShareIn reports whether every user can reach a folder, and only root can rename what root has in it.
func canShareIn(folder string) bool {
	return alongPath(folder, func(s *unix.Stat_t) bool {
		return s.Uid == 0 && s.Mode&unix.S_IXOTH != 0 && (s.Mode&0o022 == 0 || s.Mode&unix.S_ISVTX != 0)
	})
}

// alongPath reports whether a condition holds for a file, and for all the folders that lead to it.
func alongPath(path string, holds func(*unix.Stat_t) bool) bool {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	for stat := new(unix.Stat_t); err == nil && unix.Stat(path, stat) == nil && holds(stat); path = filepath.Dir(path) {
		if path == "/" {
			return true
		}
	}
	return false
}

// Offer gives a path from which each of the command's JVMs can load a library. That is a copy, if the
// folder is shared and other users cannot read the library, as in root's home.
func (f *Folder) Offer(library string) string {
	target, err := filepath.EvalSymlinks(library)
	if err != nil || f.Path == f.top {
		return library
	}
	if alongPath(target, isOpenToOthers) {
		return target
	}
	var mount unix.Statfs_t
	offered := filepath.Join(f.top, filepath.Base(library))
	if unix.Statfs(f.top, &mount) != nil || mount.Flags&unix.ST_NOEXEC != 0 || copyFile(library, offered) != nil {
		_ = os.Remove(offered)
		return library // root's own JVMs can still load this
	}
	return offered
}

func isOpenToOthers(s *unix.Stat_t) bool {
	if s.Mode&unix.S_IFMT == unix.S_IFDIR {
		return s.Mode&unix.S_IXOTH != 0
	}
	return s.Mode&unix.S_IROTH != 0
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(0o755), target.Close())
}
