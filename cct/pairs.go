package cct

// pairs numbers pairs of integers in the order of their arrival. It takes 16 to 24 bytes a pair and
// holds no pointers, where a Go map with a slice beside it would take twice that.
type pairs struct {
	keys  []uint64
	slots []uint32 // open addressing; a pair's number plus one
}

func (p *pairs) len() int   { return len(p.keys) }
func (p *pairs) bytes() int { return 8*len(p.keys) + 4*len(p.slots) }

func (p *pairs) at(i int) (a, b uint32) { return uint32(p.keys[i] >> 32), uint32(p.keys[i]) }

func (p *pairs) intern(a, b uint32) int {
	if 2*len(p.keys) >= len(p.slots) {
		p.slots = make([]uint32, max(2*len(p.slots), 16))
		for i, key := range p.keys {
			*p.find(key) = uint32(i + 1)
		}
	}
	key := uint64(a)<<32 | uint64(b)
	slot := p.find(key)
	if *slot == 0 {
		p.keys = append(p.keys, key)
		*slot = uint32(len(p.keys))
	}
	return int(*slot - 1)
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
