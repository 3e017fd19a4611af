package report

import (
	"math"
	"slices"
	"strings"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
)

// mostLevels limits the indentation in a file, whose size would otherwise grow with depth squared.
const mostLevels = 40

// Tree is a calling-context tree without its light nodes.
type Tree struct {
	Summary
	By       model.By `json:"by"`
	BottomUp bool     `json:"bottom_up"`
	Nodes    []Node   `json:"nodes"` // in preorder, heavy siblings first
	Omitted  int      `json:"omitted_nodes"`
}

// Node is a child of the nearest node before it that is less deep. Bottom-up, a child is a caller,
// and only the roots have self time.
type Node struct {
	Row
	Depth int `json:"depth"`

	only, last bool // among the siblings that are shown
}

// NewTree keeps the nodes that have at least the given percentage of the selected samples.
func NewTree(m *model.Profile, by model.By, bottomUp bool, least float64) *Tree {
	t := &Tree{Summary: Summarise(m), By: by, BottomUp: bottomUp, Nodes: []Node{}}
	groups := m.Group(by)
	tree := groups.Tree(bottomUp)
	weights := tree.Weights(m.Selected)
	children := map[int32][]int32{}
	for n := 1; n < len(weights); n++ {
		if total := weights[n].Total; total != 0 {
			t.Omitted++
			if math.Abs(model.Percent(total, t.Selected)) >= least {
				children[tree.Parent[n]] = append(children[tree.Parent[n]], int32(n))
			}
		}
	}
	var visit func(parent int32, depth int)
	visit = func(parent int32, depth int) {
		shown := children[parent]
		slices.SortStableFunc(shown, func(a, b int32) int { return heavier(weights[a].Total, weights[b].Total) })
		for i, n := range shown {
			row := Row{groups.Names[tree.Group[n]], groups.Kinds[tree.Group[n]], weights[n]}
			if bottomUp {
				row.Self = 0
				if depth == 0 {
					row.Self = row.Total
				}
			}
			t.Nodes = append(t.Nodes, Node{row, depth, len(shown) == 1, i == len(shown)-1})
			visit(n, depth+1)
		}
	}
	visit(0, 0)
	t.Omitted -= len(t.Nodes)
	return t
}

// Text draws the tree. An only child stands right below its parent, so that only branches take width.
func (t *Tree) Text(out *display.Screen) {
	t.Summary.Text(out)
	titles, subject := t.heading("total")+t.heading("self"), string(t.By)+", then what it calls"
	if t.BottomUp {
		titles, subject = t.heading("self"), string(t.By)+", then its callers"
	}
	out.Row(display.Bold, titles, display.Bold, subject)
	levels := mostLevels
	if out.Width > 0 {
		levels = max((out.Width-len(titles))/6, 1)
	}
	var rails []string // one for each branch above the current node
	var railsBelow []int
	for i, n := range t.Nodes {
		if n.Depth == 0 {
			rails = nil
			if i > 0 {
				out.Printf("\n")
			}
		} else {
			rails = rails[:railsBelow[n.Depth-1]]
		}
		joint, rail := "├ ", "│ "
		if n.last {
			joint, rail = "└ ", "  "
		}
		branches := n.Depth > 0 && !n.only
		if branches {
			rails = append(rails, joint)
		}
		indent := strings.Join(rails[max(len(rails)-levels, 0):], "")
		if len(rails) > levels {
			indent = "…" + indent
		}
		if branches {
			rails[len(rails)-1] = rail
		}
		railsBelow = append(railsBelow[:n.Depth], len(rails))
		cells := t.cell(n.Total)
		if !t.BottomUp {
			cells += t.cell(n.Self)
		}
		out.Row(display.Plain, cells+indent, StyleOf(n.Kind), n.Name)
	}
	if t.Omitted > 0 {
		out.Prose(display.Dim, "Lighter nodes left out: %d; --min 0 shows all.", t.Omitted)
	}
}
