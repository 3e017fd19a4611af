package frames

import (
	"path"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// perRun matches what the VM adds to a class name to make it unique in one run: a lambda's serial
// number, and a hidden class's address or hash.
var perRun = regexp.MustCompile(`(\$\$Lambda)\$\d+|[+./]0x[0-9a-f]+|[./]\d+(;|$)`)

// JavaFunction names a method from the VM's strings: a class such as java/util/HashMap, the method's
// name and descriptor, and the source file's bare name, which may be empty.
func JavaFunction(class, method, descriptor, source string) Function {
	class = stable(class)
	name := Text(strings.ReplaceAll(class, "/", ".") + "." + method)
	f := Function{SystemName: name + Text(stable(descriptor))}
	f.Name = f.SystemName[:len(name)]
	if source != "" {
		folder, _ := path.Split(class)
		f.File = Text(folder + source)
	}
	return f
}

var primitives = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// JavaClass spells a class's signature, such as [Ljava/lang/String;, as Java source does.
func JavaClass(signature string) string {
	element := strings.TrimLeft(signature, "[")
	name, ok := primitives[element]
	if !ok {
		name = strings.ReplaceAll(stable(strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")), "/", ".")
	}
	return Text(name) + strings.Repeat("[]", len(signature)-len(element))
}

func stable(name string) string {
	// The expression costs a microsecond, and few names have a digit at all.
	if !strings.ContainsAny(name, "0123456789") {
		return name
	}
	return perRun.ReplaceAllString(name, "$1$2")
}

// Text turns the JVM's modified UTF-8 into valid UTF-8. The two differ in the null character and in
// characters beyond 16 bits, which the JVM writes as a pair of surrogates.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var units []uint16
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case strings.HasPrefix(s, "\xc0\x80"):
			units, size = append(units, 0), 2
		case size == 1 && len(s) >= 3 && s[0] == 0xed && s[1]&0xc0 == 0x80 && s[2]&0xc0 == 0x80:
			units, size = append(units, 0xd000|uint16(s[1]&0x3f)<<6|uint16(s[2]&0x3f)), 3
		default:
			units = utf16.AppendRune(units, r)
		}
		s = s[size:]
	}
	return string(utf16.Decode(units))
}

// LineStart is a row of a method's line table.
type LineStart struct{ BCI, Line int32 }

// LineAt finds a bytecode's line in a table that need not be sorted. It gives 0 for none.
func LineAt(table []LineStart, bci int) int {
	best := LineStart{BCI: -1}
	for _, row := range table {
		if int(row.BCI) == bci {
			return int(row.Line)
		}
		if int(row.BCI) < bci && row.BCI >= best.BCI {
			best = row
		}
	}
	return int(best.Line)
}
