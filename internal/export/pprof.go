// Package export turns a calling-context tree into a pprof profile. It may import cct, frames,
// kernel, native and schema.
package export

import (
	"errors"
	"io"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"jprof/cct"
	"jprof/internal/frames"
	"jprof/internal/native"
	"jprof/internal/schema"
)

// Fill adds the contexts of tree to p, whose sample types match the tree's values. Every frame must
// have a name. labels gives the pprof form of a cell's labels.
func Fill(p *profile.Profile, tree *cct.Tree, table *frames.Table, labels func(cct.Labels) map[string][]string) {
	b := builder{
		profile: p, table: table, locations: make([]*profile.Location, table.Len()),
		functions: map[uint32]*profile.Function{}, mappings: map[mappingKey]*profile.Mapping{},
	}
	b.mapping(mappingKey{kind: frames.Java}) // pprof takes the first for the program
	var stack []*profile.Location
	for cell := range tree.Cells() {
		stack = stack[:0]
		for node := cell.Node; node != cct.Root; {
			var id frames.ID
			node, id = tree.Parent(node)
			stack = append(stack, b.location(id))
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: slices.Clone(stack), Value: cell.Values, Label: labels(cell.Labels)})
	}
}

// Write compresses p to w. It runs while the JVM waits to exit, so it favours speed.
func Write(w io.Writer, p *profile.Profile) error {
	compressed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return errors.Join(p.WriteUncompressed(compressed), compressed.Close())
}

type mappingKey struct {
	kind    frames.Kind
	library *native.Library
}

// builder numbers what it adds from 1, in order.
type builder struct {
	profile   *profile.Profile
	table     *frames.Table
	locations []*profile.Location
	functions map[uint32]*profile.Function
	mappings  map[mappingKey]*profile.Mapping
}

func (b *builder) location(id frames.ID) *profile.Location {
	if b.locations[id] != nil {
		return b.locations[id]
	}
	f := b.table.Frame(id)
	l := &profile.Location{ID: uint64(len(b.profile.Location) + 1), Mapping: b.mapping(mappingKey{f.Kind, f.Library})}
	for _, line := range f.Lines {
		l.Line = append(l.Line, profile.Line{Function: b.function(line.Function), Line: int64(line.Number)})
	}
	b.locations[id], b.profile.Location = l, append(b.profile.Location, l)
	return l
}

func (b *builder) function(i uint32) *profile.Function {
	if b.functions[i] == nil {
		f := b.table.Function(i)
		b.functions[i] = &profile.Function{
			ID: uint64(len(b.profile.Function) + 1), Name: f.Name, SystemName: f.SystemName, Filename: f.File,
		}
		b.profile.Function = append(b.profile.Function, b.functions[i])
	}
	return b.functions[i]
}

var mappingFiles = map[frames.Kind]string{
	frames.Java: schema.JavaMapping, frames.Stub: schema.StubMapping, frames.Kernel: schema.KernelMapping,
}

func (b *builder) mapping(key mappingKey) *profile.Mapping {
	if key.kind != frames.Marker && b.mappings[key] == nil {
		// The flags tell pprof that there is nothing left to look up.
		m := &profile.Mapping{
			ID: uint64(len(b.profile.Mapping) + 1), File: mappingFiles[key.kind],
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
		}
		if key.library != nil {
			m.File = frames.Text(key.library.Path)
		}
		b.mappings[key], b.profile.Mapping = m, append(b.profile.Mapping, m)
	}
	return b.mappings[key]
}
