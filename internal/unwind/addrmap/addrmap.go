// Package addrmap maps addresses to what has been decoded there. The unwinder runs about once a second,
// with nothing in the processor's caches. A lookup here then costs one cache miss, and in a Go map two or three.
package addrmap

import "iter"

// Map is ready for use as its zero value. It holds no nil values.
type Map[V any] struct {
	slots []slot[V] // open addressing
	len   int
}

type slot[V any] struct {
	addr  uint64
	value *V
}

// Len is the number of entries.
func (m *Map[V]) Len() int { return m.len }

// Get gives the value at addr, or nil.
func (m *Map[V]) Get(addr uint64) *V {
	if m.len == 0 {
		return nil
	}
	return m.find(addr).value
}

// Put sets the value at addr.
func (m *Map[V]) Put(addr uint64, value *V) {
	if 3*m.len >= 2*len(m.slots) {
		m.rebuild(max(2*len(m.slots), 256), func(*V) bool { return false })
	}
	s := m.find(addr)
	if s.value == nil {
		m.len++
	}
	*s = slot[V]{addr, value}
}

// Values yields every value.
func (m *Map[V]) Values() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, s := range m.slots {
			if s.value != nil && !yield(s.value) {
				return
			}
		}
	}
}

// DeleteFunc removes the values for which drop is true.
func (m *Map[V]) DeleteFunc(drop func(*V) bool) { m.rebuild(len(m.slots), drop) }

func (m *Map[V]) rebuild(size int, drop func(*V) bool) {
	old := m.slots
	*m = Map[V]{slots: make([]slot[V], size)}
	clear(m.slots) // reading a fresh page first would cost a second page fault
	for _, s := range old {
		if s.value != nil && !drop(s.value) {
			*m.find(s.addr) = s
			m.len++
		}
	}
}

func (m *Map[V]) find(addr uint64) *slot[V] {
	const golden = 0x9e3779b97f4a7c15
	mask := uint64(len(m.slots) - 1)
	for i := addr * golden >> 36; ; i++ {
		if s := &m.slots[i&mask]; s.addr == addr || s.value == nil {
			return s
		}
	}
}
