package control

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Space identifies a pid namespace across machines and reboots, by the boot id and the namespace's inode.
func Space(namespace uint64) string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprint(strings.TrimSpace(string(boot)), " ", namespace)
}

// OwnSpace is the Space of this process.
func OwnSpace() string {
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &namespace) // without /proc, nothing else works either
	return Space(namespace.Ino)
}
