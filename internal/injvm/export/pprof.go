// Package export writes a calling-context tree as pprof. It encodes straight from the tree, because
// pprof's own structures would take ten times the tree's memory, and it can add to a file: pprof's lists
// may come in pieces, and a stack may have many samples. It may import cct, frames, journal, kernel,
// native, schema and wire.
package export

import (
	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/injvm/export/journal"
)

// Update is what a file lacks. It shares nothing that the recording still changes.
type Update struct {
	// Header has the types, times and comments, and no samples.
	Header *profile.Profile
	// Added is weight for good, and Pending weight that only the next file has.
	Added   []*cct.Excerpt
	Pending *cct.Excerpt
	// Anew says that the numbers of frames or labels may have changed, and that Added is all from the start.
	Anew   bool
	Names  Names
	Labels Speller
}

// Speller calls each with every label of a set.
type Speller func(id cct.Labels, each func(key, value string))

// File is a gzipped profile in memory. It is ready for use as its zero value.
type File struct {
	journal journal.Journal
	encoder *encoder
	first   int // the size after the first update
}

// Encode returns the file of a single update.
func Encode(u Update) []byte { return new(File).Append(u) }

// Append brings the file up to date, and returns it.
func (f *File) Append(u Update) []byte {
	const piece = 64 << 10
	if f.encoder == nil || u.Anew {
		*f = File{encoder: newEncoder()}
	}
	e := f.encoder
	e.begin(u)
	defer e.end()
	var samples []byte
	flush := func() {
		f.journal.Append(e.definitions)
		f.journal.Append(samples)
		e.definitions, samples = e.definitions[:0], samples[:0]
	}
	for _, tree := range u.Added {
		for cell := range tree.Cells() {
			if samples = e.sample(samples, tree, cell); len(samples)+len(e.definitions) > piece {
				flush()
			}
		}
	}
	tail := e.header(u.Header)
	for cell := range u.Pending.Cells() {
		tail = e.sample(tail, u.Pending, cell)
	}
	flush()
	file := f.journal.File(tail)
	if f.first == 0 {
		f.first = f.journal.Len()
	}
	return file
}

// Bloated reports whether it is time to begin anew, with one sample for each stack. Waiting until the
// size has doubled keeps the cost of that in step with the cost of appending.
func (f *File) Bloated() bool {
	const negligible = 256 << 10
	return f.journal.Len() > 2*f.first+negligible
}
