package control

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Space names a pid namespace of this machine, unlike any other anywhere.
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
