package native

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// readable demangles a name, without its parameters and without the suffix, such as .part.0 or .cold,
// that a compiler gives to the pieces of a function.
func readable(linkage string) string {
	if name, ok := plainMember(linkage); ok {
		return name
	}
	return demangle.Filter(linkage, demangle.NoParams, demangle.NoClones, demangle.NoTemplateParams)
}

// plainMember spares the library's syntax tree for the commonest form, in which _ZN5Class6memberEv stands
// for Class::member.
func plainMember(linkage string) (string, bool) {
	rest, ok := strings.CutPrefix(linkage, "_ZN")
	rest = strings.TrimPrefix(rest, "K") // const
	name := make([]byte, 0, 128)
	for ok {
		length, digits := 0, 0
		for ; digits < min(len(rest), 3) && '0' <= rest[digits] && rest[digits] <= '9'; digits++ {
			length = 10*length + int(rest[digits]-'0')
		}
		if length == 0 || digits+length >= len(rest) {
			break
		}
		part := rest[digits:][:length]
		name, rest = append(name, part...), rest[digits+length:]
		if rest[0] == 'E' {
			// Rust ends a name with the E, and C++ has the parameters after it.
			return string(name), len(rest) > 1 && rest[1] != '.'
		}
		name, ok = append(name, "::"...), !strings.HasPrefix(part, "_GLOBAL_") // an anonymous namespace
	}
	return "", false
}
