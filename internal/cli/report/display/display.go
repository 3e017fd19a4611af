// Package display formats text for a terminal: it escapes names, fits lines to the width, and adds
// colour only on a terminal.
package display

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Style is the parameter of an ANSI escape sequence for colour (SGR).
type Style string

// Styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Blue   Style = "34"
	Cyan   Style = "36"
)

// leastName is the room that a name keeps on a terminal too narrow for its row.
const leastName = 16

// Screen is where a text report goes. Write errors are kept until Flush.
type Screen struct {
	out    *bufio.Writer
	Width  int // 0 is no limit
	Colour bool
}

// New makes a Screen on w. Only a terminal has a width and colour.
func New(w io.Writer) *Screen {
	s := &Screen{out: bufio.NewWriter(w)}
	if IsTerminal(w) {
		s.Width, _, _ = term.GetSize(int(w.(*os.File).Fd()))
		s.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Printf writes text as it is. Names in it must have passed through Escape.
func (s *Screen) Printf(format string, args ...any) {
	fmt.Fprintf(s.out, format, args...)
}

// Prose writes a paragraph, escaped and wrapped at spaces.
func (s *Screen) Prose(style Style, format string, args ...any) {
	line := ""
	for word := range strings.SplitAfterSeq(Escape(fmt.Sprintf(format, args...)), " ") {
		if s.Width > 0 && line != "" && runewidth.StringWidth(line+strings.TrimSpace(word)) > s.Width {
			s.Printf("%s\n", s.paint(style, strings.TrimSpace(line)))
			line = ""
		}
		line += word
	}
	s.Printf("%s\n", s.paint(style, line))
}

// Row writes columns and then a name. A name that is too long loses its start, because the method
// at its end says the most.
func (s *Screen) Row(columnStyle Style, columns string, nameStyle Style, name string) {
	name = Escape(name)
	if s.Width > 0 {
		name = runewidth.TruncatePrefix(name, s.room(columns), "…")
	}
	s.Printf("%s%s\n", s.paint(columnStyle, columns), s.paint(nameStyle, name))
}

// Code writes columns and then a line of source, which loses its end if it is too long.
func (s *Screen) Code(style Style, columns, code string) {
	code = Escape(strings.ReplaceAll(code, "\t", "    "))
	if s.Width > 0 {
		code = runewidth.Truncate(code, s.room(columns), "…")
	}
	s.Printf("%s\n", s.paint(style, strings.TrimRight(columns+code, " ")))
}

// Flush ends the report.
func (s *Screen) Flush() error { return s.out.Flush() }

func (s *Screen) room(columns string) int {
	return max(s.Width-runewidth.StringWidth(columns), leastName)
}

func (s *Screen) paint(style Style, text string) string {
	if !s.Colour || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Escape writes as a Go escape sequence each character that could control a terminal, end a line or
// reorder the text around it.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isActive) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if isActive(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isActive(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
