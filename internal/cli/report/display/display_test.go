package display

import (
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"a.B$C.run":        "a.B$C.run",
		"計算 😀 عد":          "計算 😀 عد",
		"a\x1b]0;title\a":  `a\x1b]0;title\a`,
		"two\r\nlines\t\f": `two\r\nlines\t\f`,
		"\u009b31m":        `\u009b31m`,
		"\u202egnp.exe":    `\u202egnp.exe`,
		"cut\x9b":          "cut\ufffd",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestScreen(t *testing.T) {
	for _, c := range []struct {
		width  int
		colour bool
		want   string
	}{
		{0, false, "10% com.example.billing.Invoice.total\n10% 請求書の合計金額を計算するメソッド\n 7 for (int i = 0; i < n; i++) {\nthe words of a line that is long\n"},
		{24, false, "10% …lling.Invoice.total\n10% …を計算するメソッド\n 7 for (int i = 0; i < …\nthe words of a line that\nis long\n"},
		{0, true, "10% \x1b[36mcom.example.billing.Invoice.total\x1b[0m\n10% 請求書の合計金額を計算するメソッド\n 7 for (int i = 0; i < n; i++) {\nthe words of a line that is long\n"},
	} {
		var b strings.Builder
		s := New(&b)
		s.Width, s.Colour = c.width, c.colour
		s.Row(Plain, "10% ", Cyan, "com.example.billing.Invoice.total")
		s.Row(Plain, "10% ", Plain, "請求書の合計金額を計算するメソッド")
		s.Code(Plain, " 7 ", "for (int i = 0; i < n; i++) {")
		s.Prose(Plain, "the words of a line that is long")
		if err := s.Flush(); err != nil || b.String() != c.want {
			t.Errorf("width %d, colour %v: got %q, %v; want %q", c.width, c.colour, b.String(), err, c.want)
		}
	}
}
