package frames

import "hash/maphash"

var seed = maphash.MakeSeed()

// index finds the numbers of things that are kept elsewhere, by their hashes. A map from the things
// themselves would hold a second copy of each, for Go's collector to scan.
type index map[uint32]uint32

// find gives the number for which is holds, or else the key under which to put a new one.
func (x index) find(hash uint64, is func(number uint32) bool) (number, key uint32, ok bool) {
	for key = uint32(hash); ; key++ {
		if number, ok = x[key]; !ok || is(number) {
			return number, key, ok
		}
	}
}
