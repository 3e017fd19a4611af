package trace

// FieldSet is a set of fields that takes four bytes. Zero is the empty one.
type FieldSet uint32

// FieldSets gives meaning to them.
type FieldSets struct {
	links []fieldLink
	known map[fieldLink]FieldSet
}

type fieldLink struct {
	field *Field
	rest  FieldSet
}

// With adds a field.
func (s *FieldSets) With(set FieldSet, f *Field) FieldSet {
	for rest := set; rest != 0; rest = s.links[rest-1].rest {
		if s.links[rest-1].field == f {
			return set
		}
	}
	link := fieldLink{f, set}
	if found, ok := s.known[link]; ok {
		return found
	} else if s.known == nil {
		s.known = map[fieldLink]FieldSet{}
	}
	s.links = append(s.links, link)
	s.known[link] = FieldSet(len(s.links))
	return FieldSet(len(s.links))
}

// ReadUnseen reports whether untraced code may read any of the fields.
func (s *FieldSets) ReadUnseen(set FieldSet) bool {
	for ; set != 0; set = s.links[set-1].rest {
		if s.links[set-1].field.ReadUnseen() {
			return true
		}
	}
	return false
}
