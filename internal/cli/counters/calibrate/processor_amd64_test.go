package calibrate

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	steppedVariable = "JPROF_STEPPED"
	steppedLength   = 1000
)

// The stepped process runs the loops on its first thread, after a trap that says so.
func init() {
	if os.Getenv(steppedVariable) != "" {
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGTRAP)
		for _, l := range processorLoops {
			l.run(steppedLength)
		}
		os.Exit(0)
	}
}

// Stepping through the loops checks their signatures, even on a machine without counters.
func TestLoopsHaveTheirSignatures(t *testing.T) {
	runtime.LockOSThread() // ptrace answers only this thread
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.SysProcAttr = []string{steppedVariable + "=1", "GODEBUG=asyncpreemptoff=1"}, &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); errors.Is(err, unix.EPERM) {
		t.Skip("ptrace is forbidden")
	} else if err != nil {
		t.Fatal(err)
	}
	pid := cmd.Process.Pid
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	stopped := func(resumed error) uint64 {
		var status unix.WaitStatus
		var registers unix.PtraceRegs
		_, err := unix.Wait4(pid, &status, 0, nil)
		if err := errors.Join(resumed, err, unix.PtraceGetRegs(pid, &registers)); err != nil {
			t.Fatal(err)
		}
		return registers.PC()
	}
	stopped(nil)
	pc := stopped(unix.PtraceCont(pid, 0))
	inLoop := func() bool {
		f := runtime.FuncForPC(uintptr(pc))
		if f == nil {
			t.Skip("the test is position-independent")
		}
		file, _ := f.FileLine(uintptr(pc))
		return strings.HasSuffix(file, "processor_amd64.s")
	}
	for _, l := range processorLoops {
		for !inLoop() {
			pc = stopped(unix.PtraceSingleStep(pid))
		}
		var got body
		for inLoop() {
			var code [8]byte
			_, _ = unix.PtracePeekText(pid, uintptr(pc), code[:]) // a failure shows in the counts
			next := stopped(unix.PtraceSingleStep(pid))
			got.add(code, next != pc+2)
			pc = next
		}
		want := l.body
		for i, pair := range [][2]float64{{got.instructions, want.instructions}, {got.conditional, want.conditional}, {got.taken, want.taken},
			{got.jumps, want.jumps}, {got.loads, want.loads}, {got.stores, want.stores}, {got.flops, want.flops}} {
			if math.Abs(pair[0]/steppedLength-pair[1]) > 0.03 {
				t.Errorf("%s, figure %d: %d iterations did %+v, and one should do %+v", l.name, i, steppedLength, got, want)
			}
		}
	}
}

// add counts an instruction, from among the few that the loops have.
func (b *body) add(code [8]byte, leapt bool) {
	b.instructions++
	switch memory := code[0]&0xf0 == 0x40 && code[2]>>6 != 3; {
	case code[0]&0xf0 == 0x70: // Jcc rel8
		b.conditional++
		if leapt {
			b.taken++
		}
	case code[0] == 0xeb: // JMP rel8
		b.jumps++
	case memory && code[1] == 0x8b: // MOV r64, m64
		b.loads++
	case memory && code[1] == 0x89: // MOV m64, r64
		b.stores++
	case string(code[:3]) == "\xf2\x0f\x58": // ADDSD
		b.flops++
	}
}
