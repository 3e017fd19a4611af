package cct

// pairs numbers pairs of integers in the order of their arrival. It takes 8 to 24 bytes a pair and
// holds no pointers, where a Go map with a slice beside it would take 48.
//
// Most of a tree arrives in chains, where each node is the child of the one before it. So a pair whose
// first half is its own number needs no slot: it is found in its place, in memory that was just read.
type pairs struct {
	keys    keys
	slots   []uint32 // open addressing; a pair's number plus one
	slotted int
	highest uint32 // above the first half of every pair that has a slot
}

func (p *pairs) len() int   { return p.keys.len }
func (p *pairs) bytes() int { return 8*p.keys.len + 4*len(p.slots) }

func (p *pairs) at(i int) (a, b uint32) {
	key := p.keys.at(i)
	return uint32(key >> 32), uint32(key)
}

func (p *pairs) intern(a, b uint32) int {
	key := uint64(a)<<32 | uint64(b)
	if int(a) == p.keys.len && !p.has(key) {
		p.keys.add(key)
	}
	if int(a) < p.keys.len && p.keys.at(int(a)) == key {
		return int(a)
	}
	if 2*p.slotted >= len(p.slots) {
		p.grow()
	}
	slot := p.find(key)
	if *slot == 0 {
		p.keys.add(key)
		p.slotted++
		*slot, p.highest = uint32(p.keys.len), max(p.highest, a+1)
	}
	return int(*slot - 1)
}

func (p *pairs) has(key uint64) bool { return uint32(key>>32) < p.highest && *p.find(key) != 0 }

func (p *pairs) grow() {
	p.slots = make([]uint32, max(2*len(p.slots), 16))
	clear(p.slots) // reading a fresh page first would cost a second page fault
	for i := range p.keys.len {
		if key := p.keys.at(i); int(key>>32) != i {
			*p.find(key) = uint32(i + 1)
		}
	}
}

func (p *pairs) find(key uint64) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	mask := uint64(len(p.slots) - 1)
	for i := (key ^ key>>29) * golden >> 32; ; i++ {
		if slot := &p.slots[i&mask]; *slot == 0 || p.keys.at(int(*slot-1)) == key {
			return slot
		}
	}
}

// keys grows by pages, and so copies nothing and leaves no garbage. A copy of it stays valid.
type keys struct {
	pages []*[keysToAPage]uint64
	len   int
}

const keysToAPage = 512

func (k *keys) at(i int) uint64 { return k.pages[uint(i)/keysToAPage][uint(i)%keysToAPage] }

func (k *keys) add(key uint64) {
	if k.len == len(k.pages)*keysToAPage {
		k.pages = append(k.pages, new([keysToAPage]uint64))
	}
	k.pages[k.len/keysToAPage][k.len%keysToAPage] = key
	k.len++
}
