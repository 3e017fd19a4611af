package options

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestAsPeopleTypeThem(t *testing.T) {
	want, err := Parse("engine=safepoint,interval=500us,file=My File.pb.gz,threads=3")
	if err != nil || want.Interval != 500*time.Microsecond || want.File != "My File.pb.gz" || want.Threads != 3 {
		t.Fatalf("%+v, %v", want, err)
	}
	for _, text := range []string{
		" Engine = SAFEPOINT , INTERVAL=500 US,file= My File.pb.gz ,threads=3,",
		"\ufeffthreads=3,,events=CPU + cpu,interval=0.5ms,file=My File.pb.gz,engine=safepoint\r\n",
		"engine=safepoint,interval=500µs,file=My File.pb.gz,threads=3",
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestCountersHaveOneName(t *testing.T) {
	c, err := Parse("events= Page_Faults +CPU+faults+PAPI_TOT_CYC+cs")
	if want := []string{"page-faults", "cycles", "context-switches"}; err != nil || !reflect.DeepEqual(c.Counters(), want) {
		t.Errorf("%q, %v", c.Events, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"event=cpu":                         `unknown option "event"; the options are events, `,
		"interval":                          "option interval needs a value",
		"interval=10":                       "use a number with a unit",
		"interval=99us":                     "it must be from 100µs",
		"interval=1ms,interval=2ms":         "given twice",
		"events=cpu+page-fault":             `there is no event "page-fault"`,
		"events=cs,engine=safepoint":        "events=context-switches needs engine=signal",
		"events=r1+r2+r3+r4+r5+r6+r7+r8+r9": "the limit is 8",
		"engine=fast":                       "use signal or safepoint",
		"threads=2":                         "option threads needs engine=safepoint",
		"recompile=no":                      "use on or off",
		"memory=0":                          "from 1 to 4096",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestDocsShowTheTable(t *testing.T) {
	var want strings.Builder
	for _, o := range Table {
		fmt.Fprintf(&want, "| `%s=%s` | %s | %s |\n", o.Name, o.Value, o.Default, o.Help)
	}
	if docs, err := os.ReadFile("../../../docs/agent.md"); err != nil || !strings.Contains(string(docs), want.String()) {
		t.Errorf("docs/agent.md lacks these rows (%v):\n%s", err, &want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("interval=1ms,engine=safepoint,threads=4,memory=1")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Parse(text); err == nil && (c.Interval < 100*time.Microsecond || c.Memory < 1<<20 || len(c.Events) == 0) {
			t.Errorf("%q gives %+v", text, c)
		}
	})
}
