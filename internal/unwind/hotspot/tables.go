// Package hotspot reads HotSpot's own data: code blobs, scopes, methods and threads. It finds them
// through the VMStructs tables that the VM exports, and it holds every difference between JDKs.
package hotspot

import (
	"errors"
	"fmt"
	"strings"

	"jprof/internal/unwind/memory"
)

// Symbols gives the address of a symbol that libjvm exports, or 0.
type Symbols func(name string) uint64

// field is a member of a C++ class. For a static member, offset is its address.
type field struct {
	offset uint64
	size   int // 0 if this VM has no such member
}

func (f field) exists() bool { return f.size != 0 }

// tables are the VM's description of itself.
type tables struct {
	fields    map[string]field
	sizes     map[string]uint64
	constants map[string]int64
}

const maxRows = 1 << 14

func readTables(mem *memory.View, symbols Symbols) (*tables, error) {
	if symbols("gHotSpotVMStructs") == 0 {
		return nil, errors.New("this JVM is not HotSpot")
	}
	t := &tables{map[string]field{}, map[string]uint64{}, map[string]int64{}}
	rows := func(kind string, columns []string, each func(name string, at []uint64)) {
		value := func(name string) uint64 { return mem.Word(symbols("gHotSpotVM" + kind + name)) }
		at, first, stride := make([]uint64, len(columns)), value("s"), value("EntryArrayStride")
		for i, column := range columns {
			at[i] = first + value("Entry"+column+"Offset")
		}
		for range maxRows {
			name := mem.CString(mem.Word(at[0]))
			if name == "" {
				return
			}
			each(name, at)
			for i := range at {
				at[i] += stride
			}
		}
	}
	rows("Type", []string{"TypeName", "Size"}, func(name string, at []uint64) {
		t.sizes[name] = mem.Word(at[1])
	})
	rows("IntConstant", []string{"Name", "Value"}, func(name string, at []uint64) {
		t.constants[name] = mem.Int(at[1], 4)
	})
	rows("Struct", []string{"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, func(class string, at []uint64) {
		f := field{offset: mem.Word(at[4]), size: t.width(mem.CString(mem.Word(at[2])))}
		if mem.Uint(at[3], 4) != 0 {
			f.offset = mem.Word(at[5])
		}
		t.fields[class+"::"+mem.CString(mem.Word(at[1]))] = f
	})
	if err := mem.Err(); err != nil {
		return nil, fmt.Errorf("reading the VM's tables: %w", err)
	}
	return t, nil
}

// width is the size of an integer type. Anything else is read as a pointer, or only has an offset.
func (t *tables) width(ctype string) int {
	ctype = strings.TrimPrefix(strings.TrimPrefix(ctype, "volatile "), "const ")
	if ctype == "int16_t" { // JDK 25 uses it and does not list it
		return 2
	}
	if size := t.sizes[ctype]; size > 0 && size < 8 {
		return int(size)
	}
	return 8
}
