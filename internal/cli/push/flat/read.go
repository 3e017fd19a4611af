package flat

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/wire"
)

// reader cuts the lists of all entries from a few large ones.
type reader struct {
	wire.Reader
	scratch []uint64
	values  []int64
	labels  []Label
	lines   []Line
}

// read takes only a profile whose ids run from 1, in order.
func read(data []byte) (*Profile, error) {
	fields, err := count(data)
	if err != nil {
		return nil, err
	}
	p := &Profile{
		Head: &profile.Profile{}, Strings: make([][]byte, 0, fields[wire.StringField]), Samples: make([]Sample, 0, fields[wire.SampleField]),
		Mappings: make([]Mapping, 1), Functions: make([]Function, 1, 1+fields[wire.FunctionField]), Locations: make([]Location, 1, 1+fields[wire.LocationField]),
	}
	const usualLabels, usualLines = 3, 2
	r := reader{
		Reader: wire.Reader{Rest: data}, values: make([]int64, 0, min(fields[wire.SampleField]*fields[wire.SampleTypeField], len(data))),
		labels: make([]Label, 0, usualLabels*fields[wire.SampleField]), lines: make([]Line, 0, usualLines*fields[wire.LocationField]),
	}
	var types [][2]uint64
	var periodType [2]uint64
	var comments []uint64
	for r.Next() {
		var id, want uint64
		switch r.Field {
		case wire.SampleTypeField:
			var t [2]uint64
			r.Numbers(&t[0], &t[1])
			types = append(types, t)
		case wire.SampleField:
			p.Samples = append(p.Samples, r.sample())
		case wire.MappingField:
			var m Mapping
			r.Numbers(&id, &m.Start, &m.Limit, &m.Offset, &m.File, &m.BuildID)
			want, p.Mappings = uint64(len(p.Mappings)), append(p.Mappings, m)
		case wire.LocationField:
			want, p.Locations = uint64(len(p.Locations)), append(p.Locations, r.location(&id))
		case wire.FunctionField:
			var f Function
			r.Numbers(&id, &f.Name, &f.SystemName, &f.File, &f.StartLine)
			want, p.Functions = uint64(len(p.Functions)), append(p.Functions, f)
		case wire.StringField:
			p.Strings = append(p.Strings, validText(r.Body))
		case wire.TimeField:
			p.Head.TimeNanos = int64(r.Value)
		case wire.DurationField:
			p.Head.DurationNanos = int64(r.Value)
		case wire.PeriodTypeField:
			r.Numbers(&periodType[0], &periodType[1])
		case wire.PeriodField:
			p.Head.Period = int64(r.Value)
		case wire.CommentField:
			comments = r.List(comments)
		}
		if id != want {
			return nil, errIrregular
		} else if len(comments) > maxRecords {
			return nil, errTooMany
		}
	}
	if r.Err != nil {
		return nil, r.Err
	}
	if !p.name(types, periodType, comments) {
		return nil, errIrregular
	}
	return p, p.check()
}

func validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd"))
}

// name fills in the head, once all strings are known.
func (p *Profile) name(types [][2]uint64, periodType [2]uint64, comments []uint64) (ok bool) {
	ok = len(p.Strings) > 0 && len(p.Strings[0]) == 0
	size := 0 // many may be one long string
	text := func(i uint64) string {
		if ok = ok && i < uint64(len(p.Strings)) && size < MaxBytes; !ok {
			return ""
		}
		size += len(p.Strings[i])
		return string(p.Strings[i])
	}
	p.Head.PeriodType = &profile.ValueType{Type: text(periodType[0]), Unit: text(periodType[1])}
	for _, t := range types {
		p.Head.SampleType = append(p.Head.SampleType, &profile.ValueType{Type: text(t[0]), Unit: text(t[1])})
	}
	for _, i := range comments {
		p.Head.Comments = append(p.Head.Comments, text(i))
	}
	return ok
}

func (r *reader) sample() Sample {
	var stack wire.Message
	values, labels := len(r.values), len(r.labels)
	in := wire.Reader{Rest: r.Body}
	for in.Next() && r.hasRoom(len(in.Body)) {
		switch in.Field {
		case wire.StackField:
			switch {
			case in.Body == nil:
				stack = stack.Packed(in.Value)
			case stack == nil:
				stack = slices.Clip(in.Body)
			default:
				stack = append(stack, in.Body...)
			}
		case wire.ValuesField:
			r.scratch = in.List(r.scratch[:0])
			for _, v := range r.scratch {
				r.values = append(r.values, int64(v))
			}
		case wire.LabelField:
			var l Label
			in.Numbers(&l.Key, &l.Text, &l.Number, &l.Unit)
			r.labels = append(r.labels, l)
		}
	}
	r.Close(&in)
	return Sample{stack, r.values[values:], r.labels[labels:]}
}

func (r *reader) location(id *uint64) (l Location) {
	first, in := len(r.lines), wire.Reader{Rest: r.Body}
	for in.Next() && r.hasRoom(0) {
		switch in.Field {
		case 1:
			*id = in.Value
		case 2:
			l.Mapping = in.Value
		case 3:
			l.Address = in.Value
		case wire.LineField:
			var line Line
			in.Numbers(&line.Function, &line.Line, &line.Column)
			r.lines = append(r.lines, line)
		}
	}
	r.Close(&in)
	l.Lines = r.lines[first:]
	return l
}

// hasRoom bounds the lists, of which a byte of input can be an entry.
func (r *reader) hasRoom(numbers int) bool {
	const maxNumbers = 16 * maxRecords
	if len(r.labels)+len(r.lines) > maxRecords || len(r.values)+numbers > maxNumbers {
		r.Rest, r.Err = nil, errTooMany
	}
	return r.Err == nil
}
