package session

import (
	"fmt"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/sample"
)

// earlierCode weighs the samples in code that was compiled before the agent came. The compilers
// describe such code only at its safepoints, so an instruction between two is taken for the next one's.
// Having it compiled again would slow the application, so the profile says how much is affected.
type earlierCode struct {
	capture.Reader
	vm             *hotspot.VM
	earlier, total time.Duration
}

// lastEarlier is the id of the last such method. The agent's flag stays set, so it holds for every recording.
var lastEarlier uint64

// findEarlierCode gives nil where all code is exact.
func findEarlierCode(vm *hotspot.VM, late bool) *earlierCode {
	const flag = "DebugNonSafepoints"
	if !late || vm == nil || vm.Flag(flag) && vm.UnsetFlag(flag) == 0 {
		return nil
	}
	if lastEarlier == 0 {
		lastEarlier = max(vm.LastCompileID(), 1)
	}
	return &earlierCode{vm: vm}
}

// count puts e in front of r.
func (e *earlierCode) count(r capture.Reader) capture.Reader {
	if e == nil {
		return r
	}
	e.Reader = r
	return e
}

// Sample implements capture.Reader. Only an interrupted thread can be between two safepoints.
func (e *earlierCode) Sample(s *sample.Record) {
	const pc = sample.Registers - 1
	if e.Reader.Sample(s); s.Event != sample.CPU {
		return
	}
	if e.total += time.Duration(s.Weight); s.Marker != "" || !s.Interrupted || !e.vm.InCode(s.Context[pc]) {
		return
	}
	if b, err := e.vm.Blob(s.Context[pc]); err == nil && b.Kind == hotspot.CompiledBlob && b.CompileID() <= lastEarlier {
		e.earlier += time.Duration(s.Weight)
	}
}

func (e *earlierCode) comments() []string {
	if e == nil || e.earlier == 0 {
		return nil
	}
	return []string{fmt.Sprintf("note: %.1f%% of the recording is in code compiled before the attach, where time may show under the wrong line "+
		"or inlined method; for exact figures, start the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
		100*e.earlier.Seconds()/e.total.Seconds())}
}
