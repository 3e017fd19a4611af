package perfevent

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
)

// processor holds the fields of the first core in /proc/cpuinfo.
type processor map[string]string

func (m Machine) processor() processor {
	p := processor{}
	file, err := m.Open("proc/cpuinfo")
	if err != nil {
		return p
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewScanner(file); lines.Scan() && lines.Text() != ""; {
		key, value, _ := strings.Cut(lines.Text(), ":")
		p[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return p
}

func (p processor) number(key string) int {
	n, _ := strconv.ParseInt(p[key], 0, 0)
	return int(n)
}

// layer gives formulas by the names of presets. It overrides the layers before it.
type layer map[string]string

// presetLayers go on top of anyProcessor. A raw code means something else on another model, so a model
// that is not listed here gets only the kernel's generic events.
func (p processor) presetLayers() []layer {
	family, model := p.number("cpu family"), p.number("model")
	is := func(models ...int) bool { return family == 6 && slices.Contains(models, model) }
	switch p["vendor_id"] {
	case "GenuineIntel":
		switch {
		case is(0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56):
			return []layer{intel, intelCore, haswell}
		case is(0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6):
			return []layer{intel, intelCore, haswell, intelFloats, skylake}
		case is(0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7):
			return []layer{intel, intelCore, intelFloats, iceLake}
		case is(0x8f, 0xcf):
			return []layer{intel, intelCore, intelFloats, iceLake, sapphireRapids}
		}
		return []layer{intel}
	case "AuthenticAMD":
		switch {
		case family == 0x17 && model < 0x30:
			return []layer{zen, zen1}
		case family == 0x17:
			return []layer{zen}
		case family == 0x19 && (model>>4 == 1 || model >= 0x60 && model <= 0xaf):
			return []layer{zen, zen3, zen4}
		case family == 0x19:
			return []layer{zen, zen3}
		case family == 0x1a && (model < 0x50 || model >= 0x60 && model < 0x80):
			return []layer{zen, zen3, zen4, zen5}
		}
	}
	const arm = 0x41
	if p.number("CPU implementer") == arm && slices.Contains([]int{0xd0c, 0xd40, 0xd49, 0xd4f}, p.number("CPU part")) {
		return []layer{neoverse}
	}
	return nil
}

// The raw codes are those of the native events that PAPI 7.2 chooses for each model. On x86 a code is the
// unit mask and then the event number, two hex digits each.
var (
	// These generic events mean the same everywhere. L1-dcache-load-misses includes stores, despite its name.
	anyProcessor = layer{
		"TOT_CYC": "cycles", "REF_CYC": "ref-cycles", "TOT_INS": "instructions",
		"BR_INS": "branches", "BR_MSP": "branch-misses", "BR_PRC": "branches - branch-misses",
		"L1_DCM": "L1-dcache-load-misses", "L1_ICA": "L1-icache-loads", "L1_ICM": "L1-icache-load-misses",
		"L1_TCM": "L1-dcache-load-misses + L1-icache-load-misses", "TLB_IM": "iTLB-load-misses",
		"RES_STL": "stalled-cycles-backend", "STL_ICY": "stalled-cycles-frontend",
	}

	// Only on Intel do the generic events tell loads from stores, and mean level 3 by the last level.
	intel = layer{
		"LD_INS": "L1-dcache-loads", "SR_INS": "L1-dcache-stores", "LST_INS": "L1-dcache-loads + L1-dcache-stores",
		"L1_DCR": "L1-dcache-loads", "L1_DCW": "L1-dcache-stores", "L1_DCA": "L1-dcache-loads + L1-dcache-stores",
		"L3_TCA": "cache-references", "L3_TCM": "cache-misses",
		"L3_DCR": "LLC-loads", "L3_DCW": "LLC-stores", "L3_LDM": "LLC-load-misses", "L3_STM": "LLC-store-misses",
		"TLB_DM": "dTLB-load-misses + dTLB-store-misses", "TLB_TL": "dTLB-load-misses + dTLB-store-misses + iTLB-load-misses",
	}
	intelCore = layer{ // L1D, L2_RQSTS, OFFCORE_REQUESTS, MEM_LOAD_RETIRED and BR_INST_RETIRED, from Haswell on
		"L1_DCM": "r151", "L1_ICM": "re424", "L1_TCM": "r151 + re424",
		"L2_DCA": "re724", "L2_TCA": "re724 + re424", "L2_ICM": "r2424", "L2_DCM": "cache-references - r2424", "L2_TCM": "cache-references",
		"L3_DCR": "r1b0", "L3_LDM": "r20d1", "BR_NTK": "r10c4",
	}
	intelFloats = layer{"SP_OPS": intelSingles, "DP_OPS": intelDoubles, "FP_OPS": intelSingles + " + " + intelDoubles}
	haswell     = layer{
		"L1_LDM": "r1f0", "L1_STM": "r10f0", "L3_DCW": "r2224", "TLB_DM": "r108 + r149", "TLB_IM": "r185", "RES_STL": "r1a2", "STL_ICY": "r279",
		"BR_CN": "r1c4", "BR_TKN": "r1c4 - r10c4", "BR_UCN": "branches - r1c4", "BR_MSP": "r1c5", "BR_PRC": "r1c4 - r1c5",
	}
	skylake = layer{"L1_LDM": "re124", "L1_STM": "re224", "STL_ICY": "r400019c"}
	iceLake = layer{
		"BR_CN": "r11c4", "BR_TKN": "r1c4", "BR_UCN": "branches - r11c4", "BR_MSP": "r11c5", "BR_PRC": "r11c4 - r11c5",
		"FP_INS": "r2c7 + r8c7 + r20c7 + r80c7 + r1c7 + r4c7 + r10c7 + r40c7",
	}
	sapphireRapids = layer{"L2_DCA": "r151", "L2_TCA": "r151 + re424", "L2_DCM": "r821", "L3_DCR": "r121"}

	// A Zen core has no counter for level 3, and PAPI has none for loads or stores alone.
	zen = layer{
		"L1_DCA": "L1-dcache-loads", "L1_ICM": "r1060", "L1_TCM": "L1-dcache-load-misses + r1060", "L2_DCM": "r864", "L2_ICM": "r164", "L2_TCM": "r964",
		"TLB_DM": "rff45", "TLB_IM": "r84 + r785", "BR_TKN": "rc4", "FP_INS": "r7cb", "FP_OPS": "rf03",
	}
	zen1 = layer{"STL_ICY": "r487", "FP_INS": "rff03", "FP_OPS": "rff03", "SP_OPS": "rf03", "DP_OPS": "rf003"}
	zen3 = layer{
		"L1_DCA": "r729", "L1_DCM": "re860", "L1_TCM": "re860 + r1060", "TLB_IM": "r84 + rf85", "FP_INS": "rf03",
		"BR_CN": "rd1", "BR_TKN": "rc4 - branches + rd1", "BR_NTK": "branches - rc4", "BR_UCN": "branches - rd1", "BR_PRC": "rd1 - branch-misses",
	}
	zen4 = layer{"BR_TKN": "rc4 - r1000000c9", "BR_UCN": "r1000000c9", "FP_INS": "rf00a + rf0a", "FP_OPS": "r1f03"}
	zen5 = layer{"L1_DCM": "re060", "L1_TCM": "re060 + r1060", "FP_OPS": "rf03"}

	// Neoverse N1, V1, N2 and V2. The codes are those of Arm's architecture.
	neoverse = layer{
		"LD_INS": "r70", "SR_INS": "r71", "LST_INS": "r70 + r71", "L1_DCA": "r4", "L1_DCR": "r40", "L1_DCW": "r41",
		"L2_TCA": "r16", "L2_DCM": "r17", "TLB_DM": "r2d",
	}
)

// FP_ARITH_INST_RETIRED, for scalars and for vectors of 128, 256 and 512 bits.
const (
	intelSingles = "r2c7 + r8c7*4 + r20c7*8 + r80c7*16"
	intelDoubles = "r1c7 + r4c7*2 + r10c7*4 + r40c7*8"
)
