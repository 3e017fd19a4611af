package frames

import (
	"regexp"
	"testing"
	"unicode/utf8"
)

func TestNamesAreTheSameInEveryRun(t *testing.T) {
	for class, want := range map[string]string{
		"a/B$$Lambda$14+0x0000000800c01234":         "a.B$$Lambda.run",
		"a/B$$Lambda$7/1418481495":                  "a.B$$Lambda.run",
		"a/B$$Lambda.0x00007f3c":                    "a.B$$Lambda.run",
		"java/lang/invoke/LambdaForm$MH+0x00007f3c": "java.lang.invoke.LambdaForm$MH.run",
		"org/h2/Outer$1":                            "org.h2.Outer$1.run",
		"v1/Base64":                                 "v1.Base64.run",
	} {
		if got := JavaFunction(class, "run", "()V", ""); got != (Function{want, want + "()V", ""}) {
			t.Errorf("%s gives %+v", class, got)
		}
	}
	if got := JavaFunction("java/util/HashMap$Node", "key", "()I", "HashMap.java").File; got != "java/util/HashMap.java" {
		t.Errorf("the file is %q", got)
	}
}

func FuzzStable(f *testing.F) {
	perRun := regexp.MustCompile(`(\$\$Lambda)\$\d+|[+./]0x[0-9a-f]+|[./]\d+(;|$)`)
	for _, name := range []string{"(La/B$$Lambda$14/0x0000000800c01234;La/B$1/77;)V", "/1", "a+0x", "a/12b.0xg/0", "$$Lambda$1$2+3"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got, want := stable(name), perRun.ReplaceAllString(name, "$1$2"); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	})
}

func TestModifiedUTF8(t *testing.T) {
	for text, want := range map[string]string{
		"caf\xc3\xa9": "café", "a\xc0\x80b": "a\x00b", "\xed\xa0\xbd\xed\xb8\x80!": "\U0001F600!", "\xed\xa0\xbdx": "\ufffdx", "\xff": "\ufffd",
	} {
		if got := Text(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("\xed\xa0\xbd\xed\xb8\x80\xc0\x80")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Text(text); !utf8.ValidString(got) || utf8.ValidString(text) && got != text {
			t.Errorf("%q gives %q", text, got)
		}
	})
}

func TestLineAt(t *testing.T) {
	table := []LineStart{{10, 7}, {0, 5}, {4, 9}}
	for bci, want := range map[int]int{0: 5, 3: 5, 4: 9, 9: 9, 10: 7, 99: 7} {
		if got := LineAt(table, bci); got != want {
			t.Errorf("bytecode %d is on line %d", bci, got)
		}
	}
}
