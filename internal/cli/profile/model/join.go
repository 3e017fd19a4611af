package model

import (
	"regexp"
	"slices"
	"strings"
)

// classAddress is the part of a lambda's name that other profilers keep, and that differs in every run.
var classAddress = regexp.MustCompile(`(?:(\$\$Lambda)(?:\$\d+)?|(LambdaForm\$\w+))[./](?:0x[0-9a-f]+|\d+)`)

// Join puts two profiles in one, whose two types are the selected types of a and of b.
func Join(a, b *Profile) *Profile {
	m := &Profile{Types: []Type{a.Type(), b.Type()}, Frames: slices.Concat(a.Frames, b.Frames), counts: -1}
	for i, f := range m.Frames {
		if strings.Contains(f.Name, "Lambda") {
			m.Frames[i].Name = classAddress.ReplaceAllString(f.Name, "$1$2")
		}
	}
	for side, from := range []*Profile{a, b} {
		for _, s := range from.Samples {
			values := make([]int64, 2)
			values[side] = from.Value(s)
			s.Values = values
			if side == 1 {
				s.Stack = slices.Clone(s.Stack)
				for i := range s.Stack {
					s.Stack[i] += int32(len(a.Frames))
				}
			}
			m.Samples = append(m.Samples, s)
		}
	}
	return m
}
