package jvmtest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Stack is one sample of a profile.
type Stack struct {
	Functions    []string // from the root
	Thread, Kind string
	Values       map[string]float64 // by sample type
	Sample       *profile.Sample
}

// Stacks is some or all of a profile.
type Stacks []Stack

// Profile reads the file that the JVM has written under the default name.
func (p *Process) Profile() (*profile.Profile, Stacks) {
	p.t.Helper()
	return Read(p.t, filepath.Join(p.Dir, "profile.pb.gz"))
}

// Stacks is the second result of Profile.
func (p *Process) Stacks() Stacks {
	p.t.Helper()
	_, stacks := p.Profile()
	return stacks
}

// Read loads and validates a profile.
func Read(t testing.TB, path string) (*profile.Profile, Stacks) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	return p, StacksOf(p)
}

// StacksOf spells out the samples of a profile.
func StacksOf(p *profile.Profile) Stacks {
	var stacks Stacks
	for _, s := range p.Sample {
		stack := Stack{
			Thread: strings.Join(s.Label[schema.ThreadLabel], ""), Kind: strings.Join(s.Label[schema.ThreadKindLabel], ""),
			Values: map[string]float64{}, Sample: s,
		}
		for i, t := range p.SampleType {
			stack.Values[t.Type] = float64(s.Value[i])
		}
		for _, l := range s.Location {
			for _, line := range l.Line {
				stack.Functions = append(stack.Functions, line.Function.Name)
			}
		}
		slices.Reverse(stack.Functions)
		stacks = append(stacks, stack)
	}
	return stacks
}

// Has reports whether the stack has these functions, in this order from the root.
func (s Stack) Has(functions ...string) bool {
	for _, f := range s.Functions {
		if len(functions) > 0 && f == functions[0] {
			functions = functions[1:]
		}
	}
	return len(functions) == 0
}

// Broken reports whether a marker says that frames are missing.
func (s Stack) Broken() bool {
	return slices.ContainsFunc(s.Functions, func(f string) bool {
		return f == schema.Truncated || f == schema.Lost || strings.HasPrefix(f, schema.UnresolvedPrefix)
	})
}

func (s Stack) String() string { return s.Thread + ": " + strings.Join(s.Functions, " > ") }

// Where keeps the stacks that match.
func (ss Stacks) Where(match func(Stack) bool) Stacks {
	return slices.DeleteFunc(slices.Clone(ss), func(s Stack) bool { return !match(s) })
}

// With keeps the stacks that have these functions, in this order from the root.
func (ss Stacks) With(functions ...string) Stacks {
	return ss.Where(func(s Stack) bool { return s.Has(functions...) })
}

// On keeps the stacks of the threads whose names begin with prefix.
func (ss Stacks) On(prefix string) Stacks {
	return ss.Where(func(s Stack) bool { return strings.HasPrefix(s.Thread, prefix) })
}

// Sum adds up one sample type.
func (ss Stacks) Sum(sampleType string) (sum float64) {
	for _, s := range ss {
		sum += s.Values[sampleType]
	}
	return sum
}

// CPU is the total in nanoseconds.
func (ss Stacks) CPU() float64 { return ss.Sum(schema.CPU) }
