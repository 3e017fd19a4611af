package formula

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jprof/internal/testutil/seeded"
)

func length(name string) (float64, error) { return float64(len(name)), nil }

func TestValue(t *testing.T) {
	for text, want := range map[string]float64{
		"1+2*3": 7, "8/4/2": 1, "8-4-2": 2, " ( 1 + 2 ) * -3 ": -9, "1e3 * .5": 500,
		"page-faults/cs": 5.5, "page-faults - cs": 9, "page-faults -cs": 9, "{msr/tsc/}*2": 16, "io:::read-bytes+L1-dcache-loads": 30,
	} {
		f, err := Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		if got, err := f.Value(length); err != nil || got != want {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	f, _ := Parse("a / (b - { c d }*0 - 1)")
	if _, err := f.Value(length); !errors.Is(err, ErrUndefined) || !slices.Equal(f.Names(), []string{"a", "b", "c d"}) {
		t.Errorf("got %v and %q", err, f.Names())
	}
}

func TestRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"": "an event or a number at the end", "a b": `an operator at "b"`, "(a": "a closing bracket", "a**b": `at "*b"`, "{ }": "an event",
		"1e999": "a smaller number", strings.Repeat("(", MaxLength+1): "at most",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

// A sum of products needs no brackets.
func TestRanks(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		text, want := "0", 0
		for _, factors := range rapid.SliceOf(rapid.SliceOfN(rapid.IntRange(-9, 9), 1, 4)).Draw(t, "terms") {
			product, sign := 1, rapid.SampledFrom([]int{1, -1}).Draw(t, "sign")
			for _, n := range factors {
				product *= n
			}
			want += sign * product
			text += map[int]string{1: "+", -1: "-"}[sign] + strings.ReplaceAll(strings.Trim(fmt.Sprint(factors), "[]"), " ", "*")
		}
		f, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := f.Value(length); got != float64(want) {
			t.Fatalf("%s is %v, want %d", text, got, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("100*(a-b - {c/d/})/-2e3")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		_, _ = parsed.Value(length)
		for _, name := range parsed.Names() {
			if !strings.Contains(text, name) {
				t.Errorf("%q has no %q", text, name)
			}
		}
	})
}
