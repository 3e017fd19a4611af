package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jprof/internal/testutil/jvmtest"
)

// systemdCalls lists the system calls in one of systemd's sets.
func systemdCalls(t *testing.T, set string) (calls []string) {
	listed, err := exec.Command("systemd-analyze", "syscall-filter", set).Output()
	jvmtest.Need(t, err == nil, "systemd-analyze")
	for _, match := range regexp.MustCompile(`(?m)^ +([@\w-]+)$`).FindAllStringSubmatch(string(listed), -1) {
		if name := match[1]; name[0] == '@' {
			calls = append(calls, systemdCalls(t, name)...)
		} else {
			calls = append(calls, name)
		}
	}
	return calls
}

// The filter is SystemCallFilter=@system-service with ~@resources and ~@privileged.
func TestSystemdFilterKillsNothing(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	allowed, denied := systemdCalls(t, "@system-service"), append(systemdCalls(t, "@resources"), systemdCalls(t, "@privileged")...)
	macros, err := exec.Command("cc", "-dM", "-E", "-include", "sys/syscall.h", "-xc", os.DevNull).Output()
	if err != nil {
		t.Fatal(err)
	}
	var numbers []string
	for _, match := range regexp.MustCompile(`#define __NR_(\w+) (\d+)`).FindAllStringSubmatch(string(macros), -1) {
		if slices.Contains(allowed, match[1]) && !slices.Contains(denied, match[1]) {
			numbers = append(numbers, match[2])
		}
	}
	confine := compileC(t, "confine", "-DALLOWED="+strings.Join(numbers, ","))
	for _, options := range []string{"interval=1ms", "interval=1ms,events=cpu+wall+alloc+live+lock", "interval=1ms,engine=safepoint"} {
		java := smallJVM(`ulimit -Sn 300; exec `+confine+` "$@"`, "-XX:-MaxFDLimit", "Limits")
		java.Options = options
		if java.Run(t).Stacks().With("Limits.work").CPU() == 0 {
			t.Errorf("with %s, the profile lacks the program", options)
		}
	}
}
