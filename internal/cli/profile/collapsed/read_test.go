package collapsed

import (
	"fmt"
	"strings"
	"testing"

	"jprof/internal/cli/profile/model"
)

// What has been read can be written, and has the same total when it is read again.
func FuzzRead(f *testing.F) {
	f.Add("main;work 12\r\n# note\n\ufeff;a_[j];b_[i];;c_[k]\t1")
	f.Add("a;byte[]_[k] 0.5\nb;B_[i] 1e3")
	f.Fuzz(func(t *testing.T, text string) {
		rewrite := func(text string) (total int64, _ string, err error) {
			p, err := Read(text)
			if err != nil {
				return 0, "", err
			}
			if err := p.CheckValid(); err != nil {
				t.Fatal(err)
			}
			for _, s := range p.Sample {
				total += s.Value[0]
			}
			m, err := model.New(p, model.Selection{})
			var out strings.Builder
			if err == nil {
				err = Write(&out, m)
			}
			return total, out.String(), err
		}
		total, written, err := rewrite(text)
		if err != nil || total == 0 {
			return
		}
		if again, _, err := rewrite(written); again != total && !strings.Contains(fmt.Sprint(err), "two counts") {
			t.Errorf("%q has %d, and not %d: %v", written, again, total, err)
		}
	})
}

func TestFractionalCounts(t *testing.T) {
	for text, want := range map[string]string{
		"a 12.0\nb 3.":                    "samples/count [12 3]",
		"a 2\nb 0.25\nc 1e-05\nd 7\ne .5": "weight/millionths [2000000 250000 10 7000000 500000]",
		"a 9223372036854775807\nb 0.5":    "64 bits",
		"a 1e19":                          "64 bits",
		"a NaN":                           "not in a count",
		"a 0x10":                          "not in a count",
		"a -0.5":                          "not in a count",
		"a 0.5 1.5\nb 1 2.5":              "two counts",
	} {
		p, err := Read(text)
		got := fmt.Sprint(err)
		if err == nil {
			var values []int64
			for _, s := range p.Sample {
				values = append(values, s.Value...)
			}
			got = fmt.Sprintf("%s/%s %d", p.SampleType[0].Type, p.SampleType[0].Unit, values)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s", text, got)
		}
	}
	if got := (model.Type{Unit: model.Millionths}).Format(2_250_010); got != "2.25001" {
		t.Errorf("a report shows %s", got)
	}
}

func TestSuffixesOfLeaves(t *testing.T) {
	for text, want := range map[string]string{
		// async-profiler's allocations and locks
		"a/B.run;byte[]_[k] 1\na/B.run_[j];a/B.put_[i];java.util.HashMap$Node_[i] 1\na/B.run;a.b_[i] 1": "java byte[] [byte[]], java java.util.HashMap$Node [java.util.HashMap$Node], java a.b [a.b], ",
		"B.run;Object_[i] 1": "java Object [Object], ",
		// its CPU samples
		"a/B.run;read;SyS_read_[k] 1\na/B.run_[j];a/B.put_[i] 1\nB.run_[j];B.<init>_[i] 1": "kernel SyS_read [], inlined java a/B.put [], inlined java B.<init> [], ",
		"B.run_[j];B.Get_[i] 1\nB.run_[j] 1":                                               "inlined java B.Get [], java B.run [], ",
	} {
		p, err := Read(text)
		if err != nil {
			t.Fatal(err)
		}
		m, err := model.New(p, model.Selection{})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, s := range m.Samples {
			leaf := m.Frames[s.Stack[len(s.Stack)-1]]
			if leaf.Inlined {
				got += "inlined "
			}
			got += fmt.Sprintf("%s %s %s, ", leaf.Kind, leaf.Name, s.Labels["class"])
		}
		if got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}
