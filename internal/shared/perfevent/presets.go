package perfevent

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNoPreset is the reason why a preset without a Formula does not work.
var ErrNoPreset = errors.New("missing: jprof has no event for this preset on this processor; give a raw code, as rNNNN")

const presetPrefix = "PAPI_"

// Preset is one of PAPI's portable names, with its meaning on one processor.
type Preset struct {
	Name, Description string
	Formula           string // an event, arithmetic on several as jprof stat takes it, or "" for none
}

var presetNames = []struct{ name, description string }{
	{"TOT_CYC", "cycles"},
	{"REF_CYC", "cycles at the nominal frequency"},
	{"TOT_INS", "instructions completed"},
	{"BR_INS", "branches"},
	{"BR_MSP", "mispredicted branches"},
	{"BR_PRC", "correctly predicted branches"},
	{"LD_INS", "loads"},
	{"SR_INS", "stores"},
	{"LST_INS", "loads and stores"},
	{"L1_DCA", "level 1 data cache accesses"},
	{"L1_DCR", "level 1 data cache reads"},
	{"L1_DCW", "level 1 data cache writes"},
	{"L1_DCM", "level 1 data cache misses"},
	{"L1_LDM", "level 1 load misses"},
	{"L1_STM", "level 1 store misses"},
	{"L1_ICA", "level 1 instruction cache accesses"},
	{"L1_ICM", "level 1 instruction cache misses"},
	{"L1_TCM", "level 1 cache misses"},
	{"L2_DCA", "level 2 data cache accesses"},
	{"L2_DCM", "level 2 data cache misses"},
	{"L2_ICM", "level 2 instruction cache misses"},
	{"L2_TCA", "level 2 cache accesses"},
	{"L2_TCM", "level 2 cache misses"},
	{"L3_TCA", "level 3 cache accesses"},
	{"L3_TCM", "level 3 cache misses"},
	{"L3_DCR", "level 3 data cache reads"},
	{"L3_DCW", "level 3 data cache writes"},
	{"L3_LDM", "level 3 load misses"},
	{"L3_STM", "level 3 store misses"},
	{"TLB_DM", "data TLB misses"},
	{"TLB_IM", "instruction TLB misses"},
	{"TLB_TL", "TLB misses"},
	{"RES_STL", "cycles stalled on a resource"},
	{"STL_ICY", "cycles that issued no instruction"},
	{"BR_CN", "conditional branches"},
	{"BR_TKN", "conditional branches taken"},
	{"BR_NTK", "conditional branches not taken"},
	{"BR_UCN", "unconditional branches"},
	{"FP_INS", "floating-point instructions"},
	{"FP_OPS", "floating-point operations"},
	{"SP_OPS", "single-precision operations"},
	{"DP_OPS", "double-precision operations"},
	{"VEC_INS", "vector instructions"},
}

// Presets lists them all, with the formulas for this machine's processor.
func (m Machine) Presets() (presets []Preset) {
	layers := m.processor().presetLayers()
	for _, n := range presetNames {
		p := Preset{Name: presetPrefix + n.name, Description: n.description, Formula: anyProcessor[n.name]}
		for _, layer := range layers {
			if formula, ok := layer[n.name]; ok {
				p.Formula = formula
			}
		}
		presets = append(presets, p)
	}
	return presets
}

// presetEvent gives the one event that a preset stands for. Any other name stays as it is.
func (m Machine) presetEvent(name string) (string, error) {
	if !strings.HasPrefix(strings.ToUpper(name), presetPrefix) {
		return name, nil
	}
	for _, p := range m.Presets() {
		switch {
		case !strings.EqualFold(name, p.Name):
		case p.Formula == "":
			return "", ErrNoPreset
		case strings.Contains(p.Formula, " "):
			return "", fmt.Errorf("%s is %s, and not one event; name one of those", p.Name, p.Formula)
		default:
			return p.Formula, nil
		}
	}
	return name, nil
}
