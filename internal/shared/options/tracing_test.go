package options

import (
	"reflect"
	"strings"
	"testing"
)

func TestTracing(t *testing.T) {
	c, err := Parse("trace= Lazy +points_to+lazy, include='com/example/*' + org.App.")
	if want := (Tracing{[]string{"lazy", "points-to"}, []string{"com.example.*", "org.App"}}); err != nil || !reflect.DeepEqual(c.Tracing, want) {
		t.Errorf("%v, %v", c.Tracing, err)
	}
	for text, want := range map[string]string{
		"trace=lazzy": "use calls or lazy", "include=a": "needs trace", "trace=calls,rotate=1m": "leave rotate out",
		"trace=calls,include=a b": "joined by +", `trace=calls,include=com\.a`: "joined by +",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
