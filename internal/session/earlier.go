package session

import (
	"jprof/internal/capture"
	"jprof/internal/hotspot"
)

// earlierCode is what the JIT compiled before the agent came.
type earlierCode struct{}

func findEarlierCode(vm *hotspot.VM, late bool) *earlierCode {
	if !late || vm == nil || vm.Flag("DebugNonSafepoints") && vm.UnsetFlag("DebugNonSafepoints") == 0 {
		return nil
	}
	return &earlierCode{}
}

func (*earlierCode) count(r capture.Reader) capture.Reader { return r }

func (e *earlierCode) comments() []string {
	if e == nil {
		return nil
	}
	return []string{"note: code compiled before the attach may charge time to the wrong line or inlined method"}
}
