package model

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

// By says what makes frames one group.
type By string

// Ways to group.
const (
	ByMethod  By = "method"
	ByLine    By = "line"
	ByClass   By = "class"
	ByPackage By = "package"
	ByThread  By = "thread"
)

// Groupings lists every By but those of ByLabel.
var Groupings = []By{ByMethod, ByLine, ByClass, ByPackage, ByThread}

// Groups numbers the groups of a profile's frames in the order of their names.
type Groups struct {
	Names []string
	Kinds []Kind

	profile *Profile
	ofFrame []int32
	name    func(Sample) string // for ByThread and ByLabel
	named   map[string][]int32  // each such name's stack of one frame
}

// Group sorts the frames into groups. ByThread and ByLabel make each stack one frame.
func (m *Profile) Group(by By) *Groups {
	g, frames := &Groups{profile: m, name: m.sampleName(by)}, m.Frames
	if g.name != nil {
		g.named, frames = map[string][]int32{}, nil
		for _, s := range m.Samples {
			if name := g.name(s); g.named[name] == nil {
				g.named[name], frames = []int32{int32(len(frames))}, append(frames, Frame{Name: name})
			}
		}
	}
	names, numbers := make([]string, len(frames)), map[string]int32{}
	for i, f := range frames {
		names[i] = f.groupName(by)
		numbers[names[i]] = 0
	}
	g.Names, g.Kinds = slices.Sorted(maps.Keys(numbers)), make([]Kind, len(numbers))
	for i, name := range g.Names {
		numbers[name] = int32(i)
	}
	for i, name := range names {
		g.ofFrame = append(g.ofFrame, numbers[name])
		g.Kinds[g.ofFrame[i]] = frames[i].Kind
	}
	return g
}

func (g *Groups) frames(s Sample) []int32 {
	if g.name != nil {
		return g.named[g.name(s)]
	}
	return s.Stack
}

func (f Frame) groupName(by By) string {
	switch {
	case by == ByLine && f.Line > 0 && f.File != "":
		return fmt.Sprintf("%s %s:%d", f.Name, path.Base(f.File), f.Line)
	case by == ByLine && f.Line > 0:
		return fmt.Sprintf("%s:%d", f.Name, f.Line)
	case by == ByClass:
		return f.class()
	case by == ByPackage:
		return f.pkg()
	}
	return f.Name
}

// Of is the group of a frame. It does not apply to ByThread and ByLabel.
func (g *Groups) Of(frame int) int32 { return g.ofFrame[frame] }

// AppendStack adds the groups of a sample's frames to stack, root first.
func (g *Groups) AppendStack(stack []int32, s Sample) []int32 {
	for _, f := range g.frames(s) {
		stack = append(stack, g.ofFrame[f])
	}
	return stack
}

// Weight is the value of the samples that end in a group or node, and of those that pass through it.
type Weight struct {
	Self  int64 `json:"self"`
	Total int64 `json:"total"`
}

// Weights sums one sample type for each group. A recursive stack counts once.
func (g *Groups) Weights(sampleType int) []Weight {
	weights := make([]Weight, len(g.Names))
	lastSample := make([]int, len(g.Names))
	var stack []int32
	for i, s := range g.profile.Samples {
		value := s.Values[sampleType]
		if value == 0 {
			continue
		}
		stack = g.AppendStack(stack[:0], s)
		weights[stack[len(stack)-1]].Self += value
		for _, group := range stack {
			if lastSample[group] != i+1 {
				lastSample[group] = i + 1
				weights[group].Total += value
			}
		}
	}
	return weights
}
