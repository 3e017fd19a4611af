package attach

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestLoadResult(t *testing.T) {
	for answer, want := range map[string]string{
		"0\nreturn code: 12\n": "address space",
		"0\nreturn code: 87\n": "too few threads",
		"0\nreturn code: 24\n": "too few file descriptors",
		"0\n0\n":               "<nil>", // JDK 8
		"0\nreturn code: 0\n":  "<nil>",
		"-1\n":                 "gives no reason",
		"":                     "closed its attach socket",
		"0\n11\n":              errStarting.Error(),
		"0\nreturn code: 30\n": "read-only file system",
		"0\nreturn code: -1\n": "the agent has failed",
		"0\nreturn code: 17\n": "another version",
		"0\n/a.so was not loaded.\n/a.so: no such file\n":                          "was not loaded. /a.so: no such file",
		"-1\nDynamic agent loading is not enabled. -XX:+EnableDynamicAgentLoading": errDynamicLoading.Error(),
	} {
		if got := fmt.Sprint(loadResult(answer)); !strings.Contains(got, want) {
			t.Errorf("%q gives %s", answer, got)
		}
	}
}

func FuzzAnswersAndArguments(f *testing.F) {
	f.Add("0\nreturn code: 0\n")
	f.Add(`-cp a '-Xrs' Main -XX:-ReduceSignalUsage`)
	f.Fuzz(func(t *testing.T, text string) {
		if loadResult(text) == nil && !strings.HasPrefix(strings.TrimSpace(text), "0\n") {
			t.Error("it counts as a success")
		}
		if jvm, program := splitCommand(split(text)); !slices.Equal(slices.Concat(jvm, program), split(text)) {
			t.Errorf("it splits into %q and %q", jvm, program)
		}
	})
}

func TestOnlyTheJVMsOwnFlagsCount(t *testing.T) {
	for line, want := range map[string]bool{
		"-Xrs Main": true, "Main -Xrs": false, "-cp lib -Xrs -jar a.jar": true, "-jar a.jar -Xrs": false,
		"-Xrs -XX:-ReduceSignalUsage Main": false, `"-XX:+ReduceSignalUsage" -m a/b.C`: true,
	} {
		if jvm, _ := splitCommand(split(line)); isSet(jvm, "ReduceSignalUsage", false) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func TestNames(t *testing.T) {
	for main, names := range map[string][]string{
		"com.example.Shop":         {"com.example.Shop", "Shop", "shop"},
		"shop.web/com.example.App": {"com.example.App", "App"},
		"/opt/app/shop-1.2.jar":    {"/opt/app/shop-1.2.jar", "shop-1.2.jar", "shop-1.2"},
	} {
		for _, name := range names {
			if !isCalled(main, name) {
				t.Errorf("%s is not called %s", main, name)
			}
		}
		if i := slices.IndexFunc([]string{"", "jar", "example", "hop"}, func(name string) bool { return isCalled(main, name) }); i >= 0 {
			t.Errorf("%s takes wrong name %d", main, i)
		}
	}
}
