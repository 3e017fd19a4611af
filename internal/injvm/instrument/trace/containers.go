package trace

import "iter"

// A shard has whole pages of numbers.
const pageBits = 8

// Table has a T for each number, which starts as zero and never moves. Only pages that are used take memory.
type Table[K ~uint32, T any] struct{ pages []*[1 << pageBits]T }

// PerObject is a Table by object. Clear an entry at its object's Death.
type PerObject[T any] = Table[Object, T]

// PerSite is a Table by site.
type PerSite[T any] = Table[SiteID, T]

// At gives an entry.
func (t *Table[K, T]) At(key K) *T {
	page := int(key >> pageBits)
	if page >= len(t.pages) || t.pages[page] == nil {
		t.add(page)
	}
	return &t.pages[page][uint8(key)]
}

func (t *Table[K, T]) add(page int) {
	t.pages = append(t.pages, make([]*[1 << pageBits]T, max(page+1-len(t.pages), 0))...)
	t.pages[page] = new([1 << pageBits]T)
}

// All yields every entry that has been asked for, and some that are still zero.
func (t *Table[K, T]) All() iter.Seq2[K, *T] {
	return func(yield func(K, *T) bool) {
		for n, page := range t.pages {
			for i := 0; page != nil && i < len(page); i++ {
				if !yield(K(n<<pageBits|i), &page[i]) {
					return
				}
			}
		}
	}
}

// Counts sums by site and key. It is quickest where a site's next key is one of its last few.
type Counts[K comparable] struct {
	recent PerSite[[4]count[K]]
	rest   map[SiteKey[K]]int64
}

// SiteKey is what Counts sums by.
type SiteKey[K comparable] struct {
	Site SiteID
	Key  K
}

type count[K comparable] struct {
	key K
	n   int64
}

// Add adds n.
func (c *Counts[K]) Add(site SiteID, key K, n int64) {
	recent := c.recent.At(site)
	for i := range recent {
		if recent[i].key == key {
			recent[i].n += n
			return
		}
	}
	if oldest := recent[len(recent)-1]; oldest.n != 0 {
		if c.rest == nil {
			c.rest = map[SiteKey[K]]int64{}
		}
		c.rest[SiteKey[K]{site, oldest.key}] += oldest.n
	}
	copy(recent[1:], recent[:])
	recent[0] = count[K]{key, n}
}

// All yields the sums, some of them in parts.
func (c *Counts[K]) All() iter.Seq2[SiteKey[K], int64] {
	return func(yield func(SiteKey[K], int64) bool) {
		for site, recent := range c.recent.All() {
			for _, r := range recent {
				if r.n != 0 && !yield(SiteKey[K]{site, r.key}, r.n) {
					return
				}
			}
		}
		for key, n := range c.rest {
			if !yield(key, n) {
				return
			}
		}
	}
}
