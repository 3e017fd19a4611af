package sample

import (
	"iter"
	"strings"
)

// Labels is what the Java API has set on a thread, as one string that can be a map's key. Each key and
// each value ends in a byte that UTF-8 does not use.
type Labels string

const endOfText = "\xff"

// All yields each key with its value.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(l); rest != ""; {
			var key, value string
			key, rest, _ = strings.Cut(rest, endOfText)
			if value, rest, _ = strings.Cut(rest, endOfText); !yield(key, value) {
				return
			}
		}
	}
}

// AppendLabel adds a label, whose key and value are valid UTF-8.
func AppendLabel(to []byte, key, value string) []byte {
	return append(to, key+endOfText+value+endOfText...)
}
