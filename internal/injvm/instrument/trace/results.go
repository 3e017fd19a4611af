package trace

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
)

// Results merges the findings of all shards: rows that are equal add up.
type Results struct {
	rows map[Row]*sums
}

// Row is a sample of the profile.
type Row struct {
	Stack  [3]SiteID // the leaf first. Without any, the sample stands under a marker
	Labels [3]Label
	Number NumberLabel
}

// Label is left out if it has no key.
type Label struct{ Key, Value string }

// NumberLabel is in bytes.
type NumberLabel struct {
	Key   string
	Value int64
}

// At starts a row.
func At(stack ...SiteID) (r Row) {
	copy(r.Stack[:], stack)
	return r
}

// With adds a label.
func (r Row) With(key, value string) Row {
	r.Labels[slices.Index(r.Labels[:], Label{})] = Label{key, value}
	return r
}

type sums struct {
	values map[string]int64
	parts  map[string]float64
	means  map[string][2]float64
}

func (r *Results) at(row Row) *sums {
	s := entry(&r.rows, row)
	if s.values == nil {
		s.values = map[string]int64{}
	}
	return s
}

// Add adds to one of the module's sample types.
func (r *Results) Add(row Row, sampleType string, n int64) { r.at(row).values[sampleType] += n }

// AddPart adds a number that is rounded only after the merge.
func (r *Results) AddPart(row Row, sampleType string, n float64) {
	s := r.at(row)
	if s.parts == nil {
		s.parts = map[string]float64{}
	}
	s.parts[sampleType] += n
}

// Mean adds n terms to a label that is a mean, in bytes. As a sample type, their sum could overflow.
func (r *Results) Mean(row Row, key string, sum float64, n int64) {
	s := r.at(row)
	if s.means == nil {
		s.means = map[string][2]float64{}
	}
	s.means[key] = [2]float64{s.means[key][0] + sum, s.means[key][1] + float64(n)}
}

// AddTo adds the sample types of the modules, their findings and the methods that were skipped to the
// header of an export.Update.
func (p *Pipeline) AddTo(to *profile.Profile) {
	sites, _, skipped := p.program.tables()
	p.sites = sites
	var r Results
	for _, s := range p.shards {
		s.Report(&r)
	}
	b := newBuilder(to)
	for _, spec := range p.specs {
		b.addTypes(spec.Types...)
	}
	b.addTypes(Type{schema.SkippedMethods, "count"})
	for _, row := range slices.SortedFunc(maps.Keys(r.rows), compareRows) {
		var stack []*profile.Location
		for _, id := range row.Stack {
			if id != 0 {
				stack = append(stack, b.location(*sites[id].Function, sites[id].Line))
			}
		}
		b.add(stack, row, r.rows[row])
	}
	for _, s := range skipped {
		b.add([]*profile.Location{b.location(s.Function, 0)}, Row{}.With(schema.ReasonLabel, s.Reason), &sums{values: map[string]int64{schema.SkippedMethods: 1}})
	}
}

func compareRows(a, b Row) int {
	return cmp.Or(slices.Compare(a.Stack[:], b.Stack[:]), cmp.Compare(a.Number.Value, b.Number.Value),
		slices.CompareFunc(a.Labels[:], b.Labels[:], func(a, b Label) int { return cmp.Compare(a.Value, b.Value) }))
}

// builder adds samples to a profile that has none yet.
type builder struct {
	*profile.Profile
	java      *profile.Mapping
	functions map[frames.Function]*profile.Function
	locations map[profile.Line]*profile.Location
}

func newBuilder(p *profile.Profile) *builder {
	return &builder{
		Profile: p, java: &profile.Mapping{ID: 1, File: schema.JavaMapping},
		functions: map[frames.Function]*profile.Function{}, locations: map[profile.Line]*profile.Location{},
	}
}

func (b *builder) addTypes(types ...Type) {
	for _, t := range types {
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: t.Name, Unit: t.Unit})
	}
}

func (b *builder) location(f frames.Function, number int) *profile.Location {
	if b.functions[f] == nil {
		b.functions[f] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: f.Name, SystemName: f.SystemName, Filename: f.File}
		b.Function = append(b.Function, b.functions[f])
	}
	line := profile.Line{Function: b.functions[f], Line: int64(number)}
	if b.locations[line] == nil {
		b.locations[line] = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.java, Line: []profile.Line{line}}
		b.Location = append(b.Location, b.locations[line])
	}
	return b.locations[line]
}

func (b *builder) add(stack []*profile.Location, row Row, sums *sums) {
	s := &profile.Sample{Location: stack, Label: map[string][]string{schema.ThreadLabel: {schema.AllThreads}}}
	for _, t := range b.SampleType {
		s.Value = append(s.Value, sums.values[t.Type]+int64(sums.parts[t.Type]+0.5+1e-9))
	}
	if !slices.ContainsFunc(s.Value, func(v int64) bool { return v != 0 }) {
		return
	}
	if stack == nil {
		s.Location = []*profile.Location{b.location(frames.Function{Name: schema.WholeRun}, 0)}
		s.Location[0].Mapping = nil
	}
	for _, l := range row.Labels {
		if l.Key != "" {
			s.Label[l.Key] = []string{l.Value}
		}
	}
	number := func(key string, value int64) {
		if s.NumLabel == nil {
			s.NumLabel, s.NumUnit = map[string][]int64{}, map[string][]string{}
		}
		s.NumLabel[key], s.NumUnit[key] = []int64{value}, []string{"bytes"}
	}
	if row.Number.Key != "" {
		number(row.Number.Key, row.Number.Value)
	}
	for key, mean := range sums.means {
		if mean[1] > 0 {
			number(key, int64(mean[0]/mean[1]+0.5))
		}
	}
	b.Sample = append(b.Sample, s)
}
