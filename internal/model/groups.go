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

// Groupings lists every By.
var Groupings = []By{ByMethod, ByLine, ByClass, ByPackage, ByThread}

// Groups numbers the groups of a profile's frames in the order of their names.
type Groups struct {
	Names []string
	Kinds []Kind

	profile *Profile
	ofFrame []int32
	ofName  map[string]int32
	threads bool
}

// Group sorts the frames into groups. ByThread makes each stack one frame, its thread.
func (m *Profile) Group(by By) *Groups {
	g := &Groups{profile: m, ofName: map[string]int32{}, threads: by == ByThread}
	var names []string
	if g.threads {
		for _, s := range m.Samples {
			g.ofName[s.Thread] = 0
		}
	} else {
		for _, f := range m.Frames {
			name := f.groupName(by)
			names, g.ofName[name] = append(names, name), 0
		}
	}
	g.Names = slices.Sorted(maps.Keys(g.ofName))
	for i, name := range g.Names {
		g.ofName[name] = int32(i)
	}
	g.Kinds = make([]Kind, len(g.Names))
	for i, name := range names {
		g.ofFrame = append(g.ofFrame, g.ofName[name])
		g.Kinds[g.ofFrame[i]] = m.Frames[i].Kind
	}
	return g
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

// Of is the group of a frame. It does not apply to ByThread.
func (g *Groups) Of(frame int) int32 { return g.ofFrame[frame] }

// AppendStack adds the groups of a sample's frames to stack, root first.
func (g *Groups) AppendStack(stack []int32, s Sample) []int32 {
	if g.threads {
		return append(stack, g.ofName[s.Thread])
	}
	for _, f := range s.Stack {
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
