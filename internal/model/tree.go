package model

import "slices"

// Tree is a calling-context tree over groups. Its nodes are in preorder, siblings by name. Node 0
// is the root, which belongs to no group.
type Tree struct {
	Group  []int32 // of each node
	Parent []int32 // of each node
	Leaf   []int32 // the node at which each sample ends

	profile *Profile
}

// Tree merges the stacks from their roots or, if inverted, from their leaves. Sorting them puts
// each next to the one with which it shares the most, so no node is ever looked up.
func (g *Groups) Tree(inverted bool) *Tree {
	type path struct {
		groups []int32
		sample int
	}
	samples := g.profile.Samples
	paths := make([]path, len(samples))
	for i, s := range samples {
		paths[i] = path{g.AppendStack(make([]int32, 0, len(s.Stack)), s), i}
		if inverted {
			slices.Reverse(paths[i].groups)
		}
	}
	slices.SortFunc(paths, func(a, b path) int { return slices.Compare(a.groups, b.groups) })

	t := &Tree{Group: []int32{-1}, Parent: []int32{-1}, Leaf: make([]int32, len(samples)), profile: g.profile}
	open := []int32{0} // the nodes of the previous path
	for _, p := range paths {
		shared := 0
		for shared < min(len(p.groups), len(open)-1) && t.Group[open[shared+1]] == p.groups[shared] {
			shared++
		}
		open = open[:shared+1]
		for _, group := range p.groups[shared:] {
			t.Group, t.Parent = append(t.Group, group), append(t.Parent, open[len(open)-1])
			open = append(open, int32(len(t.Group)-1))
		}
		t.Leaf[p.sample] = open[len(open)-1]
	}
	return t
}

// Weights sums one sample type for each node.
func (t *Tree) Weights(sampleType int) []Weight {
	weights := make([]Weight, len(t.Group))
	for i, s := range t.profile.Samples {
		weights[t.Leaf[i]].Self += s.Values[sampleType]
	}
	for n := len(weights) - 1; n > 0; n-- {
		weights[n].Total += weights[n].Self
		weights[t.Parent[n]].Total += weights[n].Total
	}
	return weights
}
