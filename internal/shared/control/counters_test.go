package control

import (
	"bytes"
	"testing"
)

func FuzzParseCounters(f *testing.F) {
	f.Add([]byte("sde:::a::b\x00ns\x00what\x00level\x001.0E7\x00\x00\x00sde:::a::c\x00\x00\x00total\x00NaN\x00why\x00note\x00"))
	f.Add([]byte("cut\x00short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		counters, err := ParseCounters(data)
		if err != nil {
			return
		}
		again, err := ParseCounters(FormatCounters(counters))
		if err != nil || len(counters)*counterFields != bytes.Count(data, []byte{0}) || !bytes.Equal(FormatCounters(again), FormatCounters(counters)) {
			t.Errorf("%v became %v: %v", counters, again, err)
		}
	})
}
