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
