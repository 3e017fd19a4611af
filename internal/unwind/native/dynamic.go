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
