package attach

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// user holds a process's effective ids.
type user struct {
	UID    int
	gid    int
	groups []int
}

// asUser runs do with the rights of the user, and no more. HotSpot requires that of its clients, and
// it leaves that user nothing to gain by planting a link. Only the calling thread changes, and its
// real id stays root's, so the user can neither signal nor trace it.
func (u user) asUser(do func() error) (err error) {
	if os.Geteuid() != 0 || u.UID == 0 && u.gid == os.Getegid() {
		return do()
	}
	const keep = ^uintptr(0)
	set := func(call uintptr, id int) error {
		if _, _, errno := unix.RawSyscall(call, keep, uintptr(id), keep); errno != 0 {
			return errno
		}
		return nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	gid := os.Getegid()
	groups, _ := unix.Getgroups()
	_ = unix.Setgroups(u.groups) // a user namespace may forbid it; this call too affects one thread
	defer func() {
		err = errors.Join(err, set(unix.SYS_SETRESUID, 0), set(unix.SYS_SETRESGID, gid))
		_ = unix.Setgroups(groups)
	}()
	if err := errors.Join(set(unix.SYS_SETRESGID, u.gid), set(unix.SYS_SETRESUID, u.UID)); err != nil {
		return fmt.Errorf("cannot act as user %d: %w", u.UID, err)
	}
	return do()
}
