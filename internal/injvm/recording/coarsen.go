package recording

import (
	"cmp"
	"slices"

	"jprof/cct"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/sample"
)

// coarsen halves the sets that have labels of the program. The key with the most values gives up its lighter ones, so the slowest
// of a million trace ids keep their names, and a key with few values keeps all of its totals.
func (r *Recording) coarsen() {
	r.settleAll()
	c := coarsening{labels: &r.labels, programSets: slices.Clone(r.labels.programSets.all), weights: make([]int64, len(r.labels.programSets.all))}
	trees := []*cct.Tree{r.tree}
	if r.periods.kept != nil {
		trees = append(trees, r.periods.kept)
	}
	for _, tree := range trees {
		for cell := range tree.Cells() {
			c.weigh(cell.Labels, max(cell.Values[0], 1))
		}
	}
	for _, s := range r.spans {
		c.weigh(s.labels, 1)
	}
	r.eachAccount(func(a *account) { c.weigh(a.last.labels, 1) })
	for _, o := range r.heap.objects {
		c.weigh(o.labels, 1)
	}
	moved := c.renumber()
	for len(r.labels.programSets.all) > maxProgramSets/2 || r.labels.programSets.bytes > maxProgramSetBytes/2 {
		c.fold()
		moved = c.renumber()
	}
	relabel := func(id cct.Labels) cct.Labels {
		if id&hasProgramLabels == 0 {
			return id
		}
		return moved[id&^hasProgramLabels]
	}
	for _, tree := range trees {
		tree.Relabel(relabel)
	}
	r.move(func(at place) place { return place{at.node, relabel(at.labels)} })
}

// coarsening is what has become of each such set so far, by its old number.
type coarsening struct {
	labels      *labels
	programSets []programSet
	weights     []int64 // in samples
}

func (c *coarsening) weigh(id cct.Labels, samples int64) {
	if id&hasProgramLabels != 0 {
		c.weights[id&^hasProgramLabels] += samples
	}
}

// renumber leaves out the sets that nothing is charged to.
func (c *coarsening) renumber() []cct.Labels {
	c.labels.programSets = programSets{}
	moved := make([]cct.Labels, len(c.programSets))
	for i, s := range c.programSets {
		if c.weights[i] == 0 {
			c.programSets[i].own = ""
		}
		moved[i] = c.labels.programSets.find(s.base, c.programSets[i].own)
	}
	return moved
}

// tally is the weights of one key's values, oldest first.
type tally struct {
	weights map[string]int64
	values  []string
}

func (t *tally) add(value string, weight int64) {
	if t.weights == nil {
		t.weights = map[string]int64{}
	}
	if _, ok := t.weights[value]; !ok {
		t.values = append(t.values, value)
	}
	t.weights[value] += weight
}

// dropLighter leaves the heavier half in weights.
func (t *tally) dropLighter() {
	slices.SortStableFunc(t.values, func(a, b string) int { return cmp.Compare(t.weights[a], t.weights[b]) })
	for _, value := range t.values[:(len(t.values)+1)/2] {
		delete(t.weights, value)
	}
}

// fold takes one step. Threads' names go before a program's labels of a like number. Where no key has
// many values, it is the keys that are many, and they go.
func (c *coarsening) fold() {
	const few, threadsFirst = 16, 4
	var threads, keys tally
	values := map[string]*tally{}
	for i, s := range c.programSets {
		if s.own != "" {
			threads.add(c.threadOf(s), c.weights[i])
		}
		for key, value := range s.own.All() {
			if keys.add(key, c.weights[i]); values[key] == nil {
				values[key] = &tally{}
			}
			values[key].add(value, c.weights[i])
		}
	}
	widest := slices.MaxFunc(keys.values, func(a, b string) int { return cmp.Compare(len(values[a].values), len(values[b].values)) })
	switch most := len(values[widest].values); {
	case len(threads.values) > 2 && threadsFirst*len(threads.values) > max(most, len(keys.values)):
		threads.dropLighter()
		for i, s := range c.programSets {
			if s.own != "" && threads.weights[c.threadOf(s)] == 0 {
				c.programSets[i].base = c.labels.withoutThread(s.base)
			}
		}
	case most > max(few, len(keys.values)):
		values[widest].dropLighter()
		c.replace(func(key, value string) string {
			if key == widest && values[key].weights[value] == 0 {
				return schema.OtherValues
			}
			return value
		})
	default:
		keys.dropLighter()
		c.replace(func(key, value string) string {
			if keys.weights[key] == 0 {
				return ""
			}
			return value
		})
	}
}

// replace gives each label a new value, or takes it off for "".
func (c *coarsening) replace(with func(key, value string) string) {
	var text []byte
	for i, s := range c.programSets {
		text = text[:0]
		for key, value := range s.own.All() {
			if value = with(key, value); value != "" {
				text = sample.AppendLabel(text, key, value)
			}
		}
		if string(text) != string(s.own) {
			c.programSets[i].own = sample.Labels(text)
		}
	}
}

func (c *coarsening) threadOf(s programSet) string {
	_, name := c.labels.threadOf(s.base)
	return name
}
