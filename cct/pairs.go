package cct

// pairs numbers pairs of integers in the order of their arrival. It takes 8 to 24 bytes a pair and
// holds no pointers, where a Go map with a slice beside it would take 48.
//
// Most of a tree arrives in chains, where each node is the child of the one before it. So a pair whose
// first half is its own number needs no slot: it is found in its place, in memory that was just read.
type pairs struct {
	keys    []uint64
	slots   []uint32 // open addressing; a pair's number plus one
	slotted int
	highest uint32 // above the first half of every pair that has a slot
}

func (p *pairs) len() int   { return len(p.keys) }
func (p *pairs) bytes() int { return 8*len(p.keys) + 4*len(p.slots) }

func (p *pairs) at(i int) (a, b uint32) { return uint32(p.keys[i] >> 32), uint32(p.keys[i]) }

func (p *pairs) intern(a, b uint32) int {
	key := uint64(a)<<32 | uint64(b)
	if int(a) == len(p.keys) && !p.has(key) {
		p.keys = append(p.keys, key)
	}
	if int(a) < len(p.keys) && p.keys[a] == key {
		return int(a)
	}
	if 2*p.slotted >= len(p.slots) {
		p.grow()
	}
	slot := p.find(key)
	if *slot == 0 {
		p.keys, p.slotted = append(p.keys, key), p.slotted+1
		*slot, p.highest = uint32(len(p.keys)), max(p.highest, a+1)
	}
	return int(*slot - 1)
}

func (p *pairs) has(key uint64) bool { return uint32(key>>32) < p.highest && *p.find(key) != 0 }

func (p *pairs) grow() {
	p.slots = make([]uint32, max(2*len(p.slots), 16))
	for i, key := range p.keys {
		if int(key>>32) != i {
			*p.find(key) = uint32(i + 1)
		}
	}
}

func (p *pairs) find(key uint64) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	mask := uint64(len(p.slots) - 1)
	for i := (key ^ key>>29) * golden >> 32; ; i++ {
		if slot := &p.slots[i&mask]; *slot == 0 || p.keys[*slot-1] == key {
			return slot
		}
	}
}
