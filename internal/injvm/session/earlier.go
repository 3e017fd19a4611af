package session

import (
	"errors"
	"fmt"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/recompile"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/sample"
)

// earlierCode watches for samples in code that was compiled before the attach. The compilers have described such
// code only at its safepoints, so an instruction between two is taken for the next one. Each such sample counts
// towards having its code compiled again.
type earlierCode struct {
	capture.Reader
	vm             *hotspot.VM
	before         recompile.Progress // when the recording began
	recompiles     bool               // the option
	deferred       recompile.Deferred
	inexact, total int64 // CPU weight
}

// The agent's flag stays set, so these hold for every recording in the JVM.
var (
	lastEarlier    uint64 // the compile id of the last method from before the attach
	recompileQueue *recompile.Queue
)

const debugInfoFlag = "DebugNonSafepoints"

// findEarlierCode gives nil where all code is exact.
func findEarlierCode(vm *hotspot.VM, late, recompiles bool) *earlierCode {
	if !late || vm == nil || vm.Flag(debugInfoFlag) && vm.UnsetFlag(debugInfoFlag) == 0 {
		return nil
	}
	if recompileQueue == nil {
		lastEarlier = max(vm.LastCompileID(), 1)
		recompileQueue = recompile.Start(lastEarlier)
	}
	return &earlierCode{vm: vm, before: recompileQueue.Progress(), recompiles: recompiles}
}

// start lets the recompilation run until stop.
func (e *earlierCode) start() {
	if e != nil && e.recompiles {
		recompileQueue.Resume()
	}
}

func (e *earlierCode) stop() {
	if e != nil {
		recompileQueue.Pause()
	}
}

// count puts e in front of r.
func (e *earlierCode) count(r capture.Reader) capture.Reader {
	if e == nil {
		return r
	}
	e.Reader = r
	return e
}

// Sample implements capture.Reader.
func (e *earlierCode) Sample(s *sample.Record) {
	if getsCPUTime(s) {
		e.total += s.Weight
	}
	// Only an interrupted thread can be between two safepoints.
	if pc := s.Context[sample.Registers-1]; s.Marker == "" && s.Interrupted && e.vm.InCode(pc) {
		if b, err := e.vm.Blob(pc); err == nil && b.Kind == hotspot.CompiledBlob {
			e.inCompiledCode(s, b, pc)
		}
	}
	e.Reader.Sample(s)
}

// Clock implements capture.Reader.
func (e *earlierCode) Clock(slot int, cpu time.Duration, at sample.Moment) {
	if at == sample.Last {
		e.deferred.ThreadEnded(slot)
	}
	e.Reader.Clock(slot, cpu, at)
}

func getsCPUTime(s *sample.Record) bool { return s.Event == sample.CPU && !s.Spare }

func (e *earlierCode) inCompiledCode(s *sample.Record, b *hotspot.Blob, pc uint64) {
	earlier := b.CompileID() <= lastEarlier
	code := recompile.Code{ID: b.CompileID(), PC: pc, Size: b.End - b.Start, Thread: capture.Thread(s.Slot).ID(), OSR: b.OSR}
	leaving := earlier && e.recompiles && recompileQueue.Sampled(code, time.Now())
	if !getsCPUTime(s) {
		return
	}
	s.Weight = e.deferred.Weigh(s.Slot, b.MethodAddress(), s.Weight, earlier, leaving)
	if earlier {
		e.inexact += s.Weight
	}
}

func (e *earlierCode) comments() (comments []string) {
	const leastNoted = 1.0 // percent; less is below the noise of sampling
	if e == nil {
		return nil
	}
	now := recompileQueue.Progress()
	if methods := now.Methods - e.before.Methods; methods > 0 {
		comments = append(comments, fmt.Sprintf("recompiled: %d methods from before the attach, which added up to %v to the compiler threads",
			methods, (now.Spent-e.before.Spent).Round(time.Millisecond)))
	}
	share := 100 * float64(e.inexact+e.deferred.Missing()) / float64(max(e.total, 1))
	if share < leastNoted {
		return comments
	}
	advice := "jprof has the hottest of it compiled again, a little at a time, so a longer or a second recording has less"
	if !e.recompiles {
		now.Failure = errors.New("the option recompile is off")
	}
	if now.Failure != nil {
		advice = fmt.Sprintf("jprof does not have it compiled again, because %v; for exact figures, start the JVM with "+
			"-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints", now.Failure)
	}
	return append(comments, fmt.Sprintf("note: %.1f%% of the recording is in code compiled before the attach, where time may show "+
		"under the wrong line or inlined method; %s", share, advice))
}
