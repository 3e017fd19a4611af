package perfevent

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNoGenericEvent is the reason why a preset without Events does not work.
var ErrNoGenericEvent = errors.New("missing: the kernel has no generic event for it; give this processor's raw code, as rNNNN")

// Preset is one of PAPI's portable names. PAPI maps each to native events, model by model. Here it
// is the nearest of the kernel's generic events.
type Preset struct {
	Name, Description string
	Events            []string // to be added up; one that starts with "-" is subtracted
}

// Presets lists them. Those without Events have no generic counterpart.
var Presets = []Preset{
	{"PAPI_TOT_CYC", "cycles", []string{"cycles"}},
	{"PAPI_REF_CYC", "cycles at the nominal frequency", []string{"ref-cycles"}},
	{"PAPI_TOT_INS", "instructions completed", []string{"instructions"}},
	{"PAPI_BR_INS", "branches", []string{"branches"}},
	{"PAPI_BR_MSP", "mispredicted branches", []string{"branch-misses"}},
	{"PAPI_BR_PRC", "rightly predicted branches", []string{"branches", "-branch-misses"}},
	{"PAPI_LD_INS", "loads", []string{"L1-dcache-loads"}},
	{"PAPI_SR_INS", "stores", []string{"L1-dcache-stores"}},
	{"PAPI_LST_INS", "loads and stores", []string{"L1-dcache-loads", "L1-dcache-stores"}},
	{"PAPI_L1_DCA", "level 1 data cache accesses", []string{"L1-dcache-loads", "L1-dcache-stores"}},
	{"PAPI_L1_DCR", "level 1 data cache reads", []string{"L1-dcache-loads"}},
	{"PAPI_L1_DCW", "level 1 data cache writes", []string{"L1-dcache-stores"}},
	{"PAPI_L1_DCM", "level 1 data cache misses", []string{"L1-dcache-load-misses", "L1-dcache-store-misses"}},
	{"PAPI_L1_LDM", "level 1 load misses", []string{"L1-dcache-load-misses"}},
	{"PAPI_L1_STM", "level 1 store misses", []string{"L1-dcache-store-misses"}},
	{"PAPI_L1_ICA", "level 1 instruction cache accesses", []string{"L1-icache-loads"}},
	{"PAPI_L1_ICM", "level 1 instruction cache misses", []string{"L1-icache-load-misses"}},
	{"PAPI_L1_TCM", "level 1 cache misses", []string{"L1-dcache-load-misses", "L1-dcache-store-misses", "L1-icache-load-misses"}},
	{"PAPI_L2_DCA", "level 2 data cache accesses", nil},
	{"PAPI_L2_DCM", "level 2 data cache misses", nil},
	{"PAPI_L2_ICM", "level 2 instruction cache misses", nil},
	{"PAPI_L2_TCA", "level 2 cache accesses", nil},
	{"PAPI_L2_TCM", "level 2 cache misses", nil},
	{"PAPI_L3_TCA", "level 3 cache accesses", []string{"cache-references"}},
	{"PAPI_L3_TCM", "level 3 cache misses", []string{"cache-misses"}},
	{"PAPI_L3_DCR", "level 3 data cache reads", []string{"LLC-loads"}},
	{"PAPI_L3_DCW", "level 3 data cache writes", []string{"LLC-stores"}},
	{"PAPI_L3_LDM", "level 3 load misses", []string{"LLC-load-misses"}},
	{"PAPI_L3_STM", "level 3 store misses", []string{"LLC-store-misses"}},
	{"PAPI_TLB_DM", "data TLB misses", []string{"dTLB-load-misses", "dTLB-store-misses"}},
	{"PAPI_TLB_IM", "instruction TLB misses", []string{"iTLB-load-misses"}},
	{"PAPI_TLB_TL", "TLB misses", []string{"dTLB-load-misses", "dTLB-store-misses", "iTLB-load-misses"}},
	{"PAPI_RES_STL", "cycles stalled on a resource", []string{"stalled-cycles-backend"}},
	{"PAPI_STL_ICY", "cycles that issued no instruction", []string{"stalled-cycles-frontend"}},
	{"PAPI_BR_CN", "conditional branches", nil},
	{"PAPI_BR_TKN", "conditional branches taken", nil},
	{"PAPI_BR_NTK", "conditional branches not taken", nil},
	{"PAPI_BR_UCN", "unconditional branches", nil},
	{"PAPI_FP_INS", "floating-point instructions", nil},
	{"PAPI_FP_OPS", "floating-point operations", nil},
	{"PAPI_SP_OPS", "single-precision operations", nil},
	{"PAPI_DP_OPS", "double-precision operations", nil},
	{"PAPI_VEC_INS", "vector instructions", nil},
}

// FindPreset looks a name up, whatever its case.
func FindPreset(name string) (Preset, bool) {
	for _, p := range Presets {
		if strings.EqualFold(name, p.Name) {
			return p, true
		}
	}
	return Preset{}, false
}

// Formula writes the sum as jprof stat takes it.
func (p Preset) Formula() string {
	return strings.ReplaceAll(strings.Join(p.Events, " + "), "+ -", "- ")
}

func (p Preset) notOneEvent() error {
	if len(p.Events) == 0 {
		return ErrNoGenericEvent
	}
	return fmt.Errorf("%s is %s, and not one event; name one of those", p.Name, p.Formula())
}
