// Package collapsed reads and writes collapsed stacks: lines of the form "root;callee;leaf COUNT".
package collapsed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
)

const maxLines = 20_000_000

// mappingOf reads the suffixes with which other profilers tell a frame's kind.
var mappingOf = map[string]string{
	"_[j]": schema.JavaMapping, "_[0]": schema.JavaMapping, "_[1]": schema.JavaMapping,
	inlinedSuffix: schema.JavaMapping, kernelSuffix: schema.KernelMapping,
}

const inlinedSuffix, kernelSuffix = "_[i]", "_[k]"

type reader struct {
	profile   *profile.Profile
	mappings  map[string]*profile.Mapping
	locations map[string]*profile.Location // by the text of a frame and of those inlined into it
	functions map[string]*profile.Function
	frames    int
	twoCounts int // lines whose stack also ends in a number

	leavesAreClasses bool
	hasFractions     bool // the values are in millionths
}

// Read parses text into a profile with the one sample type "samples". If any count has a fraction, the
// counts are no numbers of samples, and the type is "weight", in millionths.
func Read(text string) (*profile.Profile, error) {
	count := &profile.ValueType{Type: schema.Samples, Unit: "count"}
	r := reader{
		profile:  &profile.Profile{SampleType: []*profile.ValueType{count}, PeriodType: count, Period: 1},
		mappings: map[string]*profile.Mapping{}, locations: map[string]*profile.Location{}, functions: map[string]*profile.Function{},
		leavesAreClasses: leavesAreClasses(text),
	}
	for n := 1; text != ""; n++ {
		if n > maxLines {
			return nil, fmt.Errorf("it is too large: the limit is %d lines", maxLines)
		}
		var line string
		line, text = cutLine(text)
		if r.profile.Comments == nil && strings.ContainsRune(line, utf8.RuneError) {
			r.profile.Comments = []string{fmt.Sprintf("note: line %d is not UTF-8, so some names show \ufffd; save the file as UTF-8", n)}
		}
		if !hasStack(line) {
			continue
		}
		if err := r.addLine(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
	}
	switch stacks := len(r.profile.Sample); {
	case stacks == 0:
		return nil, errors.New("it holds no stacks")
	case stacks > 1 && r.twoCounts == stacks:
		return nil, errors.New("every line ends in two counts, as in a differential file; give the two originals to jprof diff")
	}
	return r.profile, nil
}

// isPadding includes the byte-order mark, which joining files leaves at the start of a line.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func hasStack(line string) bool { return line != "" && line[0] != '#' }

// cutLine ends a line at LF, CRLF or CR, and trims it.
func cutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		line = text
	case strings.HasPrefix(text[end:], "\r\n"):
		line, rest = text[:end], text[end+2:]
	default:
		line, rest = text[:end], text[end+1:]
	}
	return strings.TrimFunc(line, isPadding), rest
}

func cutCount(line string) (stack, count string) {
	stack = strings.TrimRightFunc(line, func(r rune) bool { return !unicode.IsSpace(r) })
	return strings.TrimSpace(stack), line[len(stack):]
}

func (r *reader) addLine(line string) error {
	stack, last := cutCount(line)
	value, err := r.value(last)
	if err != nil {
		return err
	}
	if rest, before := cutCount(stack); rest != "" && isNumber(before) {
		r.twoCounts++
	}
	depth := strings.Count(stack, ";") + 1
	r.frames += depth
	if depth > model.MaxDepth || r.frames > model.MaxFrames {
		return model.ErrTooManyFrames
	}
	s := &profile.Sample{Value: []int64{value}, Location: make([]*profile.Location, 0, depth)}
	if r.leavesAreClasses {
		start := strings.LastIndexByte(stack, ';') + 1
		class, _ := cutClass(stack[start:])
		leaf := r.location(class + "_[j]")
		s.Location, s.Label = append(s.Location, leaf), map[string][]string{schema.ClassLabel: {leaf.Line[0].Function.Name}}
		stack = stack[:start]
	}
	// From the leaf, as pprof orders them. A location ends at each frame that is not inlined.
	for end, at := len(stack), len(stack); at >= 0; {
		start := strings.LastIndexByte(stack[:at], ';') + 1
		if start == 0 || !strings.HasSuffix(strings.TrimSpace(stack[start:at]), inlinedSuffix) {
			if l := r.location(stack[start:end]); l != nil {
				s.Location = append(s.Location, l)
			}
			end = start - 1
		}
		at = start - 1
	}
	r.profile.Sample = append(r.profile.Sample, s)
	return nil
}

// location gives nil for text without a name.
func (r *reader) location(text string) *profile.Location {
	if l, ok := r.locations[text]; ok {
		return l
	}
	text = strings.Clone(text)
	l := &profile.Location{ID: uint64(len(r.profile.Location) + 1)}
	for _, name := range slices.Backward(strings.Split(text, ";")) {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if cut := len(name) - len(inlinedSuffix); cut > 0 && mappingOf[name[cut:]] != "" {
			name, l.Mapping = name[:cut], r.mapping(mappingOf[name[cut:]])
		}
		l.Line = append(l.Line, profile.Line{Function: r.function(name)})
	}
	if l.Line == nil {
		return nil
	}
	r.locations[text], r.profile.Location = l, append(r.profile.Location, l)
	return l
}

func (r *reader) function(name string) *profile.Function {
	if r.functions[name] == nil {
		r.functions[name] = &profile.Function{ID: uint64(len(r.functions) + 1), Name: name}
		r.profile.Function = append(r.profile.Function, r.functions[name])
	}
	return r.functions[name]
}

func (r *reader) mapping(file string) *profile.Mapping {
	if r.mappings[file] == nil {
		r.mappings[file] = &profile.Mapping{ID: uint64(len(r.mappings) + 1), File: file, HasFunctions: true}
		r.profile.Mapping = append(r.profile.Mapping, r.mappings[file])
	}
	return r.mappings[file]
}
