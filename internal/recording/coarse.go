package recording

import (
	"time"

	"jprof/cct"
	"jprof/stacktrace"
)

// A coarse sample has exact Java frames and weight, but no native frames. It is held until a sample
// of the same thread in the same Java context shows some, and then takes those.

type held struct {
	leaf    cct.Node
	labels  cct.Labels
	samples int64
	weight  time.Duration
}

func (r *Recording) hold(t *thread, traced stacktrace.Result, labels cct.Labels, weight time.Duration) {
	if t.held == nil {
		t.held, t.heldSince = map[cct.Node]held{}, r.now
	}
	h, ok := t.held[traced.Java]
	if ok && (h.labels != labels || h.leaf != traced.Leaf) {
		h.addTo(r.tree, h.leaf)
		h = held{}
	}
	t.held[traced.Java] = held{traced.Leaf, labels, h.samples + 1, h.weight + weight}
}

func (r *Recording) refine(t *thread, traced stacktrace.Result) {
	if h, ok := t.held[traced.Java]; ok {
		h.addTo(r.tree, traced.Leaf)
		delete(t.held, traced.Java)
	}
}

func (h held) addTo(tree *cct.Tree, leaf cct.Node) {
	tree.Add(leaf, h.labels, h.samples, int64(h.weight))
}

// settle adds the held samples to tree as they are.
func (t *thread) settle(tree *cct.Tree, release bool) {
	for _, h := range t.held {
		h.addTo(tree, h.leaf)
	}
	if release {
		t.held = nil
	}
}

func (r *Recording) settleAll(tree *cct.Tree, release bool) {
	for i := range r.threads {
		r.threads[i].settle(tree, release)
	}
}
