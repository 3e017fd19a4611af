// Package flame writes a flame graph as one HTML page that loads nothing. The page gets the
// calling-context tree and the samples, and does its own sums.
package flame

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"html/template"
	"io"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/diff"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed tree.js
	treeJS string
	//go:embed canvas.js
	canvasJS string
	//go:embed page.js
	pageJS string
)

// Graph is the page's data, in columns. The typedef Data in tree.js mirrors it.
type Graph struct {
	Title    string       `json:"title"`
	Comments []string     `json:"comments"`
	Diff     bool         `json:"diff"` // the two types are before and after
	Types    []Type       `json:"types"`
	Selected int          `json:"selected"`
	Names    []string     `json:"names"`
	Kinds    []model.Kind `json:"kinds"` // of each name
	Threads  []string     `json:"threads"`

	// UnitShares say what share of the first profile's total one unit of each type of a Diff is.
	UnitShares [2]float64 `json:"unit_shares"`

	// Of each node, in preorder. Node 0 is the root.
	NodeName []int32 `json:"node_name"`
	NodeUp   []int32 `json:"node_up"` // how many nodes back its parent is
	Inlined  []int32 `json:"inlined"` // the nodes that are inlined in most of their samples

	// Of each sample.
	SampleNode   []int32 `json:"sample_node"`
	SampleThread []int32 `json:"sample_thread"`
}

// Type is a sample type and each sample's value of it.
type Type struct {
	model.Type
	Seconds float64 `json:"seconds"` // in one unit, or 0 if it is no time
	Values  []int64 `json:"values"`
}

// New makes the graph of the selected samples, with all their types.
func New(m *model.Profile, title string) (*Graph, error) {
	if err := m.CheckAreas(); err != nil {
		return nil, err
	}
	methods, threads := m.Group(model.ByMethod), m.Group(model.ByThread)
	tree := methods.Tree(false)
	g := &Graph{
		Title: title, Comments: append([]string{}, m.Comments...), Selected: m.Selected,
		Names: methods.Names, Kinds: methods.Kinds, Threads: threads.Names,
		NodeName: tree.Group, NodeUp: make([]int32, len(tree.Parent)), Inlined: mostlyInlined(m, tree), SampleNode: tree.Leaf,
	}
	for n := 1; n < len(g.NodeUp); n++ {
		g.NodeUp[n] = int32(n) - tree.Parent[n]
	}
	for _, t := range m.Types {
		g.Types = append(g.Types, Type{Type: t, Seconds: t.Seconds()})
	}
	for _, s := range m.Samples {
		g.SampleThread = threads.AppendStack(g.SampleThread, s)
		for i, v := range s.Values {
			g.Types[i].Values = append(g.Types[i].Values, v)
		}
	}
	return g, nil
}

// NewDiff makes the differential graph, whose colours show how each frame changed. scale is a diff.Diff's.
func NewDiff(before, after *model.Profile, scale float64, title string) (*Graph, error) {
	both, err := diff.Join(before, after)
	if err != nil {
		return nil, err
	}
	both.Selected = 1
	g, err := New(both, title)
	if err != nil {
		return nil, err
	}
	g.Diff, g.UnitShares = true, [2]float64{1 / float64(before.Total()), scale / float64(before.Total())}
	g.Types[0].Name += " before"
	g.Types[1].Name += " after"
	return g, nil
}

func mostlyInlined(m *model.Profile, tree *model.Tree) []int32 {
	lead := make([]int64, len(tree.Parent))
	for i, s := range m.Samples {
		weight := max(m.Value(s), 1)
		for n, depth := tree.Leaf[i], len(s.Stack)-1; n != 0; n, depth = tree.Parent[n], depth-1 {
			if m.Frames[s.Stack[depth]].Inlined {
				lead[n] += weight
			} else {
				lead[n] -= weight
			}
		}
	}
	nodes := []int32{}
	for n, v := range lead {
		if v > 0 {
			nodes = append(nodes, int32(n))
		}
	}
	return nodes
}

// WriteHTML writes the page. Its policy lets only our own script run, whatever the names hold.
func (g *Graph) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	script := treeJS + canvasJS + pageJS
	hash := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Graph      *Graph
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{g, template.CSS(pageCSS), template.JS(script), base64.StdEncoding.EncodeToString(hash[:])})
}
