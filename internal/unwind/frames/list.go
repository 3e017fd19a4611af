package frames

// list grows by pages. A slice that grows by append leaves four times its size as garbage.
type list[T any] struct {
	pages [][]T
	len   uint32
}

const pageLength = 512

func (l *list[T]) at(i uint32) *T { return &l.pages[i/pageLength][i%pageLength] }

func (l *list[T]) slice(first, count uint32) []T {
	if count == 0 {
		return nil
	}
	return l.pages[first/pageLength][first%pageLength:][:count:count]
}

// add puts values side by side in one page, and gives the index of the first.
func (l *list[T]) add(values ...T) (first uint32) {
	if end := uint32(len(l.pages)) * pageLength; l.len+uint32(len(values)) > end {
		l.pages, l.len = append(l.pages, make([]T, max(pageLength, len(values)))), end
	}
	first = l.len
	copy(l.slice(first, uint32(len(values))), values)
	l.len += min(uint32(len(values)), pageLength)
	return first
}
