package sample

import "iter"

// Labels is what the Java API has set on a thread: for each label a byte with the size of its key, a
// byte with that of its value, the key and the value.
type Labels string

// All yields each key with its value.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(l); len(rest) >= 2; {
			value, end := 2+int(rest[0]), 2+int(rest[0])+int(rest[1])
			if end > len(rest) || !yield(rest[2:value], rest[value:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// AppendLabel adds a label whose key and value have at most 255 bytes each.
func AppendLabel(to []byte, key, value string) []byte {
	return append(append(append(to, byte(len(key)), byte(len(value))), key...), value...)
}
