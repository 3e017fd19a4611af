package perfevent

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
)

func x86(vendor string, family, model int) string {
	return fmt.Sprintf("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: any\n\nprocessor\t: 1", vendor, family, model)
}

func TestPresetsFollowTheProcessor(t *testing.T) {
	for name, c := range map[string]struct {
		cpuinfo string
		want    layer
	}{
		"Broadwell":       {x86("GenuineIntel", 6, 79), layer{"L1_DCM": "r151", "L1_LDM": "r1f0", "DP_OPS": ""}},
		"Skylake":         {x86("GenuineIntel", 6, 85), layer{"L1_DCM": "r151", "L1_LDM": "re124", "L3_TCM": "cache-misses", "BR_CN": "r1c4"}},
		"Ice Lake":        {x86("GenuineIntel", 6, 106), layer{"BR_CN": "r11c4", "BR_TKN": "r1c4", "L1_LDM": ""}},
		"Sapphire Rapids": {x86("GenuineIntel", 6, 143), layer{"L3_DCR": "r121"}},
		"a later Intel":   {x86("GenuineIntel", 19, 85), layer{"L1_DCM": "L1-dcache-load-misses", "LD_INS": "L1-dcache-loads", "BR_CN": ""}},
		"Zen 1":           {x86("AuthenticAMD", 23, 1), layer{"FP_OPS": "rff03"}},
		"Zen 2":           {x86("AuthenticAMD", 23, 49), layer{"L1_DCA": "L1-dcache-loads", "L1_DCM": "L1-dcache-load-misses", "FP_OPS": "rf03"}},
		"Zen 3":           {x86("AuthenticAMD", 25, 1), layer{"L1_DCM": "re860", "L2_DCM": "r864", "L3_TCM": "", "L3_TCA": "", "LD_INS": ""}},
		"Zen 4":           {x86("AuthenticAMD", 25, 17), layer{"BR_UCN": "r1000000c9"}},
		"Zen 5":           {x86("AuthenticAMD", 26, 2), layer{"L1_DCM": "re060"}},
		"a later AMD":     {x86("AuthenticAMD", 27, 0), layer{"L2_DCM": "", "L3_TCM": "", "LD_INS": ""}},
		"Neoverse N1":     {"processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c", layer{"LD_INS": "r70", "L3_TCM": ""}},
		"unknown":         {"", layer{"TOT_CYC": "cycles", "L3_TCM": ""}},
	} {
		m := Machine{tree(map[string]string{"proc/cpuinfo": c.cpuinfo})}
		for _, p := range m.Presets() {
			if want, ok := c.want[p.Name[len(presetPrefix):]]; ok && p.Formula != want {
				t.Errorf("%s: %s is %q, want %q", name, p.Name, p.Formula, want)
			}
			for _, operand := range regexp.MustCompile(`\pL[\w-]+`).FindAllString(p.Formula, -1) {
				if e, err := m.Resolve(operand); err != nil || e.Name != operand || !e.Hardware() {
					t.Errorf("%s: %s has %s: %v", name, p.Name, operand, err)
				}
			}
		}
		for _, l := range m.processor().presetLayers() {
			for preset := range l {
				if !slices.ContainsFunc(m.Presets(), func(p Preset) bool { return p.Name == presetPrefix+preset }) {
					t.Errorf("%s: there is no preset %s", name, preset)
				}
			}
		}
	}
}

func TestAPresetOfOneEventCanBeSampled(t *testing.T) {
	m := Machine{tree(map[string]string{"proc/cpuinfo": x86("GenuineIntel", 6, 85)})}
	if e, err := m.Resolve("papi_l1_dcm:u"); err != nil || e.Name != "r151:u" || e.Attr.Config != 0x151 {
		t.Errorf("got %+v, %v", e, err)
	}
}
