package load

import (
	"fmt"
	"testing"

	"github.com/google/pprof/profile"
)

func TestWidenKeepsEachValueUnderItsType(t *testing.T) {
	with := func(values []int64, types ...string) *profile.Profile {
		p := &profile.Profile{Sample: []*profile.Sample{{Value: values}}}
		for _, name := range types {
			p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: "count"})
		}
		return p
	}
	a, b := with([]int64{1, 2}, "samples", "faults"), with([]int64{3, 4, 5}, "samples", "calls", "faults")
	Widen([]*profile.Profile{a, b})
	if got := fmt.Sprint(a.Sample[0].Value, b.Sample[0].Value, a.SampleType[2].Type); got != "[1 2 0] [3 5 4]calls" {
		t.Error(got)
	}
}
