package attach

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"jprof/internal/testutil/jvmtest"
)

func (s *service) addressSpace() uint64 {
	statm, err := os.ReadFile(filepath.Join("/proc", s.id, "statm"))
	check(s.t, err)
	var pages uint64
	_, err = fmt.Sscan(string(statm), &pages)
	check(s.t, err)
	return pages * uint64(os.Getpagesize())
}

func (s *service) leaveAddressSpace(megabytes uint64) {
	check(s.t, unix.Prlimit(s.pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: s.addressSpace() + megabytes<<20, Max: unix.RLIM_INFINITY}, nil))
}

func TestRefusedAttachesTakeNoMoreAddressSpace(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	java := plain("-XX:+UseSerialGC", "-XX:+StartAttachListener", "-XX:-UseDynamicNumberOfCompilerThreads")
	java.Env = []string{"MALLOC_ARENA_MAX=1000"} // each new thread reserves 64 MiB
	s, sh := serve(t, java), newShell(t)
	s.leaveAddressSpace(700)
	sh.start("start", s.id).ends(2)
	first := s.addressSpace()
	for range 3 {
		sh.start("start", s.id).ends(2)
	}
	if last := s.addressSpace(); last >= first+64<<20 {
		t.Errorf("the retries took %d MiB", (last-first)>>20)
	}
	s.leaveAddressSpace(4000)
	sh.record(s.id)
	s.checkUnharmed()
}

func TestAttachWithLittleAddressSpace(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	java := plain("-XX:+UseSerialGC")
	java.Env = []string{"MALLOC_ARENA_MAX=2"}
	s, sh := serve(t, java), newShell(t)
	s.leaveAddressSpace(150)
	sh.start("start", s.id).ends(2)
	eventually(t, "the agent gives its reason", func() bool { return strings.Contains(s.Stderr.String(), "too little address space") })
	s.leaveAddressSpace(500)
	sh.record(s.id)
	s.checkUnharmed()
}

func TestOutputHangs(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	needRoot(t)
	for name, end := range map[string]func(*service, *shell){
		"stop": func(s *service, sh *shell) {
			sh.start("stop", s.id).ends(0, "does not answer", "wrote "+sh.path("profile.pb.gz"))
			if !shows(s.t, sh.path("profile.pb.gz"), "Service.first") {
				s.t.Error("the profile lacks the program")
			}
		},
		"rotate=1s": func(s *service, sh *shell) {
			eventually(s.t, "status tells of it", func() bool { return strings.Contains(sh.status(s).Problem, "does not answer") })
		},
	} {
		run(t, name, func(t *testing.T) {
			disk := folder(t)
			options := "interval=1ms,file=" + disk + "/p"
			if name != "stop" {
				options += "," + name
			}
			s, sh := serve(t, jvmtest.Java{Options: options, Shell: `exec unshare --mount "$@"`}), newShell(t)
			// In the JVM's namespace, a FUSE file system whose server never reads a request.
			server, err := os.OpenFile("/dev/fuse", os.O_RDWR|syscall.O_CLOEXEC, 0)
			jvmtest.Need(t, err == nil, "/dev/fuse")
			defer func() { _ = server.Close() }()
			mount := exec.Command("nsenter", "--mount", "--target", s.id, "mount", "-i", "-n", "-c", "-t", "fuse", "-o", "fd=3,rootmode=40000,user_id=0,group_id=0", "hangs", disk)
			mount.ExtraFiles = []*os.File{server}
			check(t, mount.Run())
			end(s, sh)
			s.checkUnharmed()
			if said := s.Stderr.String(); !strings.Contains(said, "does not answer") || strings.Contains(said, "not written in time") {
				t.Errorf("the agent said %q", said)
			}
		})
	}
}
