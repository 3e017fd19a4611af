package frames

import (
	"path"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Class is what the names of a class's methods have in common.
type Class struct{ name, file string }

// NewClass takes the VM's strings: a name such as java/util/HashMap, and the source file's bare name,
// which may be empty.
func NewClass(name, source string) Class {
	name = stable(name)
	c := Class{name: Text(strings.ReplaceAll(name, "/", "."))}
	if source != "" {
		folder, _ := path.Split(name)
		c.file = Text(folder + source)
	}
	return c
}

// Method names a method of c. The result shares no memory with the arguments.
func (c Class) Method(name, descriptor []byte) Function {
	var text strings.Builder
	text.Grow(len(c.name) + 1 + len(name) + len(descriptor))
	text.WriteString(c.name)
	text.WriteByte('.')
	text.Write(name)
	end := text.Len()
	text.Write(descriptor)
	all := text.String()
	if clean, rest := Text(all[:end]), Text(stable(all[end:])); clean != all[:end] || rest != all[end:] {
		all, end = clean+rest, len(clean)
	}
	return Function{Name: all[:end], SystemName: all, File: c.file}
}

// JavaFunction is NewClass and Method in one.
func JavaFunction(class, method, descriptor, source string) Function {
	return NewClass(class, source).Method([]byte(method), []byte(descriptor))
}

var primitives = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// JavaClass writes a class's signature, such as [Ljava/lang/String;, as Java source does.
func JavaClass(signature string) string {
	element := strings.TrimLeft(signature, "[")
	name, ok := primitives[element]
	if !ok {
		name = strings.ReplaceAll(stable(strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")), "/", ".")
	}
	return Text(name) + strings.Repeat("[]", len(signature)-len(element))
}

// stable drops what the VM adds to a class name to make it unique in one run: a lambda's serial number,
// and a hidden class's address or hash.
func stable(name string) string {
	var kept []byte
	from := 0 // kept has what stays of name[:from]
	for i := 0; i+1 < len(name); i++ {
		if name[i+1]-'0' > 9 {
			continue
		}
		if n := suffixLength(name[from:i], name[i:]); n > 0 {
			kept, from = append(kept, name[from:i]...), i+n
			i += n - 1
		}
	}
	if from == 0 {
		return name
	}
	return string(kept) + name[from:]
}

// suffixLength measures the suffix that rest begins with, if any. Its second byte is a digit.
func suffixLength(before, rest string) int {
	skip := func(from int, digits string) int { return len(rest) - len(strings.TrimLeft(rest[from:], digits)) }
	const decimal, hexadecimal = "0123456789", "0123456789abcdef"
	switch mark := rest[0]; {
	case mark == '$' && strings.HasSuffix(before, "$$Lambda"):
		return skip(1, decimal)
	case mark != '+' && mark != '.' && mark != '/':
	case strings.HasPrefix(rest[1:], "0x") && skip(3, hexadecimal) > 3:
		return skip(3, hexadecimal)
	case mark != '+':
		if end := skip(1, decimal); end == len(rest) || rest[end] == ';' {
			return end
		}
	}
	return 0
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
