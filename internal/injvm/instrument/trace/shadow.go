package trace

// Shadow has a T for each field and element of each object, apart for each thread. Call Forget at a Death.
type Shadow[T any] struct {
	objects PerObject[*view[T]]
	spare   []*view[T]
}

// view is what one thread has touched of one object.
type view[T any] struct {
	thread *Thread
	next   *view[T]
	fields []*Field
	cells  []T                      // of those fields, or of an array's first elements
	others map[*Field]*T            // past the first fields: all static ones belong to object 0
	pages  map[int64]*[shadowPage]T // of the other elements
	page   *[shadowPage]T           // the last that was used
	number int64
}

const shadowPage, shadowFields = 64, 24

// At gives the entry for a Load or a Store. It is valid until the next call.
func (s *Shadow[T]) At(t *Thread, e Event, f *Field) *T {
	first := s.objects.At(e.Object)
	if *first == nil || (*first).thread != t {
		s.bringForward(first, t)
	}
	v := *first
	if f.Descriptor == "" {
		return v.element(e.Data)
	}
	for i, known := range v.fields {
		if known == f {
			return &v.cells[i]
		}
	}
	if len(v.fields) < shadowFields {
		v.fields, v.cells = append(v.fields, f), append(v.cells, *new(T))
		return &v.cells[len(v.cells)-1]
	}
	return entry(&v.others, f)
}

func (v *view[T]) element(index int64) *T {
	if index < shadowPage {
		for int(index) >= len(v.cells) {
			v.cells = append(v.cells, *new(T))
		}
		return &v.cells[index]
	}
	if number := index / shadowPage; v.number != number {
		v.page, v.number = entry(&v.pages, number), number
	}
	return &v.page[index%shadowPage]
}

func entry[K comparable, T any](m *map[K]*T, key K) *T {
	found := (*m)[key]
	if found == nil {
		found = new(T)
		if *m == nil {
			*m = map[K]*T{}
		}
		(*m)[key] = found
	}
	return found
}

// bringForward also drops the views of threads that have ended.
func (s *Shadow[T]) bringForward(first **view[T], t *Thread) {
	var own *view[T]
	for link := first; *link != nil && own == nil; {
		switch v := *link; {
		case v.thread == t:
			own, *link = v, v.next
		case v.thread.Ended:
			*link = v.next
		default:
			link = &v.next
		}
	}
	if n := len(s.spare); own == nil && n > 0 {
		own, s.spare = s.spare[n-1], s.spare[:n-1]
	} else if own == nil {
		own = &view[T]{}
	}
	own.thread, own.next, *first = t, *first, own
}

// Forget drops an object's entries.
func (s *Shadow[T]) Forget(o Object) {
	if first := s.objects.At(o); *first != nil {
		v := *first
		*v, *first = view[T]{fields: v.fields[:0], cells: v.cells[:0]}, nil
		s.spare = append(s.spare, v)
	}
}
