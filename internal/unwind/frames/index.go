package frames

// index finds the numbers of things that are kept elsewhere, by their hashes. A map from the things
// themselves would hold a second copy of each, for Go's collector to scan.
type index struct {
	slots []slot // open addressing
	used  int
}

type slot struct{ hash, next uint32 } // next is the number plus one, or 0 in an empty slot

// find gives the number for which is holds.
func (x *index) find(hash uint32, is func(number uint32) bool) (number uint32, ok bool) {
	for i := hash; x.used > 0; i++ {
		s := x.slots[i&uint32(len(x.slots)-1)]
		if s.next == 0 {
			break
		}
		if s.hash == hash && is(s.next-1) {
			return s.next - 1, true
		}
	}
	return 0, false
}

func (x *index) add(hash, number uint32) {
	if 3*x.used >= 2*len(x.slots) {
		old := x.slots
		x.slots = make([]slot, max(2*len(old), 256))
		clear(x.slots) // reading a fresh page first would cost a second page fault
		for _, s := range old {
			if s.next != 0 {
				x.place(s)
			}
		}
	}
	x.place(slot{hash, number + 1})
	x.used++
}

func (x *index) place(s slot) {
	i, mask := s.hash, uint32(len(x.slots)-1)
	for x.slots[i&mask].next != 0 {
		i++
	}
	x.slots[i&mask] = s
}
