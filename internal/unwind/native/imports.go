package native

import "debug/elf"

// dynamicTags reads l's dynamic section. Its entries that are addresses need l.absolute.
func (ls *Libraries) dynamicTags(l *Library) map[elf.DynTag]uint64 {
	const maxEntries = 512
	tags := map[elf.DynTag]uint64{}
	for at := l.dynamic; at < l.dynamic+16*maxEntries && ls.mem.Word(at) != 0; at += 16 {
		tags[elf.DynTag(ls.mem.Word(at))] = ls.mem.Word(at + 8)
	}
	return tags
}

// absolute relocates an address of the dynamic section, unless the loader has: it does only where
// that section is writable. The right one of the two addresses is the nearer to the section.
func (l *Library) absolute(addr uint64) uint64 {
	distance := func(addr uint64) uint64 { return min(addr-l.dynamic, l.dynamic-addr) }
	if addr != 0 && distance(addr+l.Bias) < distance(addr) {
		return addr + l.Bias
	}
	return addr
}

// Import finds the word through which l calls a function of another library. It gives 0 for none.
func (ls *Libraries) Import(l *Library, function string) (slot uint64) {
	const entrySize = 24
	tags := ls.dynamicTags(l)
	relative := entrySize * tags[elf.DT_RELACOUNT] // these come first, and name no symbol
	for _, table := range [][2]uint64{
		{l.absolute(tags[elf.DT_JMPREL]), tags[elf.DT_PLTRELSZ]},
		{l.absolute(tags[elf.DT_RELA]) + relative, tags[elf.DT_RELASZ] - relative},
	} {
		for at := table[0]; slot == 0 && at < table[0]+min(table[1], l.End-l.Start); at += entrySize {
			symbol := l.absolute(tags[elf.DT_SYMTAB]) + elf.Sym64Size*uint64(elf.R_SYM64(ls.mem.Word(at+8)))
			if ls.mem.CString(l.absolute(tags[elf.DT_STRTAB])+ls.mem.Uint(symbol, 4)) == function {
				slot = l.Bias + ls.mem.Word(at)
			}
		}
	}
	if ls.mem.Err() != nil {
		return 0
	}
	return slot
}
