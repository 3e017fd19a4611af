// Package flat reads a profile into tables of numbers, which is all that passing it on needs, at a
// fraction of the cost of pprof's own parser, and cuts it into the parts that a server takes. It may
// import only kind, load, schema and wire.
package flat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/wire"
)

// Limits on a file.
const (
	MaxBytes   = 256 << 20 // before and after decompression
	maxRecords = 4_000_000
	maxTypes   = 256
)

// Profile has checked references. Entry 0 of each table is the zero value, as in OTLP.
type Profile struct {
	Head      *profile.Profile // the types, times and comments, without samples
	Strings   [][]byte         // valid UTF-8
	Mappings  []Mapping
	Functions []Function
	Locations []Location
	Samples   []Sample
}

// The entries of the tables. Every name is an index of Strings.
type (
	// Mapping is a library.
	Mapping struct{ Start, Limit, Offset, File, BuildID uint64 }
	// Function is a method.
	Function struct{ Name, SystemName, File, StartLine uint64 }
	// Line is a place in a function.
	Line struct{ Function, Line, Column uint64 }
	// Location is a frame, with those that are inlined into it first.
	Location struct {
		Mapping, Address uint64
		Lines            []Line
	}
	// Label has a text, or else a number.
	Label struct{ Key, Text, Number, Unit uint64 }
	// Sample has its leaf first.
	Sample struct {
		Stack  wire.Message // packed indexes of Locations, as both pprof and OTLP have them
		Values []int64
		Labels []Label
	}
)

// Comment gives the value of the comment "key: value", or "".
func (p *Profile) Comment(key string) string {
	for _, comment := range p.Head.Comments {
		if value, ok := strings.CutPrefix(comment, key+": "); ok {
			return value
		}
	}
	return ""
}

var (
	errIrregular = errors.New("it has a reference that leads nowhere")
	errTooMany   = fmt.Errorf("it is too large: the limit is %d samples, labels, locations and names, and %d sample types", maxRecords, maxTypes)
)

// Parse reads any file that load does. What the agent would not have written takes the way through
// load, which says what is wrong with it or numbers it anew.
func Parse(data []byte) (*Profile, error) {
	data, err := load.Unpack(data, MaxBytes)
	if err != nil {
		return nil, err
	}
	if p, err := read(data); err == nil || errors.Is(err, errTooMany) {
		return p, err
	}
	other, err := load.Parse(data)
	if err != nil {
		return nil, err
	}
	var regular bytes.Buffer
	if err := other.Compact().WriteUncompressed(&regular); err != nil {
		return nil, err
	}
	return read(regular.Bytes())
}

// check makes sure that every reference leads somewhere.
func (p *Profile) check() error {
	within := func(size int, indexes ...uint64) bool { return len(indexes) == 0 || slices.Max(indexes) < uint64(size) }
	names := func(indexes ...uint64) bool { return within(len(p.Strings), indexes...) }
	ok := len(p.Head.SampleType) > 0
	for _, m := range p.Mappings {
		ok = ok && names(m.File, m.BuildID)
	}
	for _, f := range p.Functions {
		ok = ok && names(f.Name, f.SystemName, f.File)
	}
	for _, l := range p.Locations {
		ok = ok && within(len(p.Mappings), l.Mapping)
		for _, line := range l.Lines {
			ok = ok && line.Function != 0 && within(len(p.Functions), line.Function)
		}
	}
	for _, s := range p.Samples {
		ok = ok && len(s.Values) == len(p.Head.SampleType)
		for rest := s.Stack; ok && len(rest) > 0; {
			l, size := binary.Uvarint(rest)
			ok, rest = size > 0 && l > 0 && l < uint64(len(p.Locations)), rest[max(size, 0):]
		}
		for _, l := range s.Labels {
			ok = ok && names(l.Key, l.Text, l.Unit)
		}
	}
	if !ok {
		return errIrregular
	}
	return nil
}

// count gives the number of each field.
func count(data []byte) (fields [wire.CommentField + 1]int, err error) {
	records, r := 0, wire.Reader{Rest: data}
	for ; r.Next(); records++ {
		if int(r.Field) < len(fields) {
			fields[r.Field]++
		}
	}
	if r.Err == nil && (records > maxRecords || fields[wire.SampleTypeField] > maxTypes) {
		return fields, errTooMany
	}
	return fields, r.Err
}
