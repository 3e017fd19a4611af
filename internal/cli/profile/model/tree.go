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

// Tree merges the stacks from their roots or, if inverted, from their leaves. It splits them level by
// level, so each frame is read once and no node is ever looked up.
func (g *Groups) Tree(inverted bool) *Tree {
	const ended = -1
	type path struct {
		frames       []int32
		sample, next int32 // next is the group at the level being split
	}
	samples := g.profile.Samples
	paths, most := make([]path, len(samples)), 1
	for i, s := range samples {
		paths[i] = path{frames: g.frames(s), sample: int32(i)}
		most += len(paths[i].frames)
	}
	// Room for a node for every frame: what is not touched costs no memory, and growing would copy.
	t := &Tree{Group: make([]int32, 1, most), Parent: make([]int32, 1, most), Leaf: make([]int32, len(samples)), profile: g.profile}
	t.Group[0], t.Parent[0] = -1, -1
	var split func(paths []path, node int32, depth int)
	split = func(paths []path, node int32, depth int) {
		for i, p := range paths {
			switch {
			case depth == len(p.frames):
				paths[i].next, t.Leaf[p.sample] = ended, node
			case inverted:
				paths[i].next = g.ofFrame[p.frames[len(p.frames)-1-depth]]
			default:
				paths[i].next = g.ofFrame[p.frames[depth]]
			}
		}
		if len(paths) > 1 {
			slices.SortFunc(paths, func(a, b path) int { return int(a.next - b.next) })
		}
		for len(paths) > 0 {
			group, alike := paths[0].next, 1
			for alike < len(paths) && paths[alike].next == group {
				alike++
			}
			if group != ended {
				t.Group, t.Parent = append(t.Group, group), append(t.Parent, node)
				split(paths[:alike], int32(len(t.Group)-1), depth+1)
			}
			paths = paths[alike:]
		}
	}
	split(paths, 0, 0)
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
