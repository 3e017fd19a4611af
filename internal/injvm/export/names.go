package export

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/kernel"
	"jprof/internal/unwind/native"
)

// Names gives each frame of a table its named form.
type Names struct {
	table *frames.Table
	live  *frames.Table // the one that table is a view of
	named []frames.ID   // 0 for a frame that has its name, or is still to get it
}

// Frame gives the named form of a frame that has been resolved.
func (n Names) Frame(id frames.ID) frames.ID {
	if int(id) < len(n.named) && n.named[id] != 0 {
		return n.named[id]
	}
	return id
}

// Namer replaces the addresses of native and kernel frames with names. Each is looked up once.
type Namer struct {
	Names
	libraries         *native.Libraries
	kernel            *kernel.Symbols
	resolved, scanned frames.ID // the last frames that All and NameClosable have seen
}

// NewNamer names the frames of table.
func NewNamer(table *frames.Table, libraries *native.Libraries, kernel *kernel.Symbols) *Namer {
	return &Namer{Names: Names{table: table, live: table}, libraries: libraries, kernel: kernel}
}

// All names every frame so far. Another goroutine may use the result while the table grows.
func (n *Namer) All() Names {
	n.Resolve(func(yield func(frames.ID) bool) {
		for int(n.resolved)+1 < n.table.Len() && yield(n.resolved+1) {
			n.resolved++
		}
	})
	return Names{n.table.Frozen(), n.table, n.named}
}

// NameClosable names the new frames of libraries that the program may close, and then delete or replace. It
// must follow each batch of samples. The other frames wait for All, which reads each table less often.
func (n *Namer) NameClosable() {
	var ids []frames.ID
	for ; int(n.scanned)+1 < n.table.Len(); n.scanned++ {
		if f := n.table.Frame(n.scanned + 1); f.Library != nil && !f.Library.Permanent && len(f.Lines) == 0 {
			ids = append(ids, n.scanned+1)
		}
	}
	if len(ids) > 0 {
		n.Resolve(slices.Values(ids))
	}
}

// Resolve names frames, in one pass over the symbols of each library.
func (n *Namer) Resolve(ids iter.Seq[frames.ID]) {
	n.named = append(n.named, make([]frames.ID, n.table.Len()-len(n.named))...)
	wanted := map[*native.Library]map[uint64]frames.ID{} // the kernel's are under nil
	for id := range ids {
		if f := n.table.Frame(id); len(f.Lines) == 0 && n.Frame(id) == id {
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
			named := frames.Frame{Kind: kind, Library: library, Lines: []frames.Line{n.table.Line(f, 0)}}
			n.named[byAddress[addrs[i]]] = n.table.Add(named)
		}
	}
}

func (n *Namer) libraryFunctions(l *native.Library, addrs []uint64) []frames.Function {
	functions := make([]frames.Function, len(addrs))
	for i, s := range n.libraries.Symbols(l, addrs) {
		functions[i] = frames.Function{Name: frames.Text(cmp.Or(s.Name, filepath.Base(l.Path))), SystemName: frames.Text(s.Linkage)}
	}
	return functions
}

func (n *Namer) kernelFunctions(addrs []uint64) []frames.Function {
	n.kernel.Load()
	functions := make([]frames.Function, len(addrs))
	for i, addr := range addrs {
		functions[i].Name = frames.Text(cmp.Or(n.kernel.Name(addr), "kernel"))
	}
	return functions
}
