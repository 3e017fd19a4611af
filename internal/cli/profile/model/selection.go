package model

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
)

// Selection picks a sample type and samples. Its zero value is the default type and every sample.
type Selection struct {
	Type     string
	Focus    *regexp.Regexp // keeps stacks with a matching method
	Ignore   *regexp.Regexp // drops them
	Unfolded bool           // shows idle threads and the JDK's ways of waiting as they were recorded
	Labels   []Label        // all must match
}

// Label keeps the samples that have a matching value for a key.
type Label struct {
	Key   string
	Value *regexp.Regexp
}

var (
	// A dollar sign within a name belongs to a nested class or a lambda. As an anchor it would match nothing.
	innerDollar = regexp.MustCompile(`\\?\$+[\pL\pN_]`)
	// A marker such as [lost] is no character class, which would match nearly everything.
	markerName = regexp.MustCompile(`^\[[^\[\]]*\]$`)
)

// Pattern compiles a regular expression that also matches its own text, so that a name can be
// pasted from a report.
func Pattern(text string) (*regexp.Regexp, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("the pattern is empty")
	}
	literal := regexp.QuoteMeta(text)
	if markerName.MatchString(text) {
		return regexp.Compile(literal)
	}
	expression := innerDollar.ReplaceAllStringFunc(text, func(s string) string { return regexp.QuoteMeta(strings.TrimPrefix(s, `\`)) })
	if _, err := regexp.Compile(expression); err != nil {
		return nil, fmt.Errorf(`%w; put \ before a character to take it as it is`, err)
	}
	return regexp.Compile(literal + "|" + expression)
}

func (s Selection) typeIndex(p *profile.Profile) (int, error) {
	want := cmp.Or(strings.TrimSpace(s.Type), p.DefaultSampleType)
	var names []string
	for i, t := range p.SampleType {
		if strings.EqualFold(t.Type, want) || strings.EqualFold(t.Type, schema.CounterType(want)) {
			return i, nil
		}
		names = append(names, t.Type)
	}
	if s.Type != "" || len(names) == 0 {
		return 0, fmt.Errorf("the profile has no sample type %q; it has %s", want, strings.Join(names, ", "))
	}
	return len(names) - 1, nil
}

// Apply drops the other samples from p and makes the selected type its default.
func (s Selection) Apply(p *profile.Profile) error {
	selected, err := s.typeIndex(p)
	if err != nil {
		return err
	}
	p.DefaultSampleType = p.SampleType[selected].Type
	keep := func(test func(*profile.Sample) bool, whyNone string) {
		if len(p.Sample) == 0 {
			return
		}
		if p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool { return !test(s) }); len(p.Sample) == 0 {
			err = fmt.Errorf("no sample is left: %s (patterns are case-sensitive unless they start with (?i))", whyNone)
		}
	}
	for _, l := range s.Labels {
		keep(l.matches, "none has a matching "+l.Key+" label")
	}
	if s.Focus != nil {
		keep(passesThrough(p, s.Focus), "no stack has a method that matches --focus")
	}
	if s.Ignore != nil {
		ignored := passesThrough(p, s.Ignore)
		keep(func(s *profile.Sample) bool { return !ignored(s) }, "every stack has a method that matches --ignore")
	}
	return err
}

func (l Label) matches(s *profile.Sample) bool {
	return slices.ContainsFunc(s.Label[l.Key], l.Value.MatchString) ||
		slices.ContainsFunc(s.NumLabel[l.Key], func(n int64) bool { return l.Value.MatchString(strconv.FormatInt(n, 10)) })
}

func passesThrough(p *profile.Profile, method *regexp.Regexp) func(*profile.Sample) bool {
	matching := map[*profile.Location]bool{}
	for _, l := range p.Location {
		if slices.ContainsFunc(appendFrames(nil, l), func(f Frame) bool { return method.MatchString(f.Name) }) {
			matching[l] = true
		}
	}
	return func(s *profile.Sample) bool {
		return slices.ContainsFunc(s.Location, func(l *profile.Location) bool { return matching[l] })
	}
}
