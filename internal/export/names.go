package export

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"jprof/cct"
	"jprof/internal/frames"
	"jprof/internal/kernel"
	"jprof/internal/native"
)

// Namer replaces the addresses of native and kernel frames with names. Each is looked up once.
type Namer struct {
	Table     *frames.Table
	Libraries *native.Libraries
	Kernel    kernel.Symbols
	named     map[frames.ID]frames.ID
}

// Named returns a copy of tree in which every frame has a name.
func (n *Namer) Named(tree *cct.Tree) *cct.Tree {
	n.Resolve(func(yield func(frames.ID) bool) {
		for node := cct.Root + 1; int(node) < tree.Len(); node++ {
			if _, id := tree.Parent(node); !yield(id) {
				return
			}
		}
	})
	return tree.Map(n.Frame)
}

// Frame gives the named form of a frame that has been through Resolve.
func (n *Namer) Frame(id frames.ID) frames.ID {
	if named, ok := n.named[id]; ok {
		return named
	}
	return id
}

// Resolve names frames, in one pass over the symbols of each library.
func (n *Namer) Resolve(ids iter.Seq[frames.ID]) {
	if n.named == nil {
		n.named = map[frames.ID]frames.ID{}
	}
	wanted := map[*native.Library]map[uint64]frames.ID{} // the kernel's are under nil
	for id := range ids {
		if f := n.Table.Frame(id); len(f.Lines) == 0 && n.Frame(id) == id {
			if wanted[f.Library] == nil {
				wanted[f.Library] = map[uint64]frames.ID{}
			}
			wanted[f.Library][f.Address] = id
		}
	}
	for library, byAddress := range wanted {
		addrs, kind := slices.Sorted(maps.Keys(byAddress)), frames.Kernel
		var functions []frames.Function
		if library == nil {
			functions = n.kernelFunctions(addrs)
		} else {
			functions, kind = n.libraryFunctions(library, addrs), frames.Native
		}
		for i, f := range functions {
			named := frames.Frame{Kind: kind, Library: library, Lines: []frames.Line{n.Table.Line(f, 0)}}
			n.named[byAddress[addrs[i]]] = n.Table.Add(named)
		}
	}
}

func (n *Namer) libraryFunctions(l *native.Library, addrs []uint64) []frames.Function {
	functions := make([]frames.Function, len(addrs))
	for i, s := range n.Libraries.Symbols(l, addrs) {
		functions[i] = frames.Function{Name: frames.Text(cmp.Or(s.Name, filepath.Base(l.Path))), SystemName: frames.Text(s.Linkage)}
	}
	return functions
}

func (n *Namer) kernelFunctions(addrs []uint64) []frames.Function {
	n.Kernel.Cover(addrs[len(addrs)-1])
	functions := make([]frames.Function, len(addrs))
	for i, addr := range addrs {
		functions[i].Name = frames.Text(cmp.Or(n.Kernel.Name(addr), "kernel"))
	}
	return functions
}
