// Package export is the agent's pprof writer. It encodes straight from the calling-context tree, because
// the pprof library's structures would take ten times the tree's memory. It can also append to a file:
// pprof's lists may come in pieces, and a stack may have many samples.
package export

import (
	"slices"

	"github.com/google/pprof/profile"

	"jprof/cct"
	"jprof/internal/injvm/export/journal"
	"jprof/internal/shared/wire"
)

// Update holds the samples that were added since the last checkpoint. It shares nothing that the
// recording still changes.
type Update struct {
	// Header has the sample types, times and comments. The tree's sample types come first. Its samples, if
	// any, are the results of exact tracing: each location has one line, and each numeric label a unit.
	Header *profile.Profile
	// Added is weight that stays. Pending, like the header's samples, is only in the file of this update.
	Added   []*cct.Excerpt
	Pending *cct.Excerpt
	// Anew says that the numbers of frames or labels may have changed, and that Added is all from the start.
	Anew   bool
	Names  Names
	Labels LabelIterator
}

// LabelIterator calls each with every label of a set.
type LabelIterator func(id cct.Labels, each func(key, value string))

// File is a gzipped profile in memory. It is ready for use as its zero value.
type File struct {
	encoder    *encoder
	compressor journal.Compressor
	samples    wire.Message // encoded, and not compressed yet

	content     journal.Journal // all that stays
	definitions journal.Journal // the part of it that is strings, mappings, functions and locations
	firstSize   int             // of content, after the first update
}

// Encode returns the file of a single update.
func Encode(u Update) []byte { return new(File).Append(u) }

// Append brings the file up to date, and returns it.
func (f *File) Append(u Update) []byte {
	if u.Anew {
		f.encoder = nil
	}
	f.begin(u)
	defer f.encoder.end()
	f.writeTrees(&f.content, u.Added...)
	f.flush(&f.content)
	file := f.finish(f.content.Fork(), u)
	if f.firstSize == 0 {
		f.firstSize = f.content.Len()
	}
	return file
}

// Rewrite returns the same profile as Encode, and leaves the samples of f as they are. It costs less, since
// it reuses the names that f has compressed already.
func (f *File) Rewrite(u Update) []byte {
	f.begin(u)
	defer f.encoder.end()
	file := f.definitions.Fork()
	f.writeTrees(file, u.Added...)
	return f.finish(file, u)
}

// Bloated reports whether it is time to begin anew, with one sample for each stack. Waiting until the
// size has doubled keeps the cost of that in step with the cost of appending.
func (f *File) Bloated() bool {
	const negligible = 256 << 10
	return f.content.Len() > 2*f.firstSize+negligible
}

func (f *File) begin(u Update) {
	if f.encoder == nil || f.encoder.table != u.Names.live {
		*f = File{encoder: newEncoder(u.Names.live), compressor: f.compressor, samples: slices.Grow(f.samples, bufferSize)}
	}
	f.encoder.begin(u)
}

// finish adds what only the file of this update has.
func (f *File) finish(file *journal.Journal, u Update) []byte {
	f.writeTrees(file, u.Pending)
	if len(u.Header.Sample) > 0 {
		f.encoder.shareFunctions()
	}
	for _, s := range u.Header.Sample {
		f.samples = f.encoder.extraSample(f.samples, s)
		f.flushIfFull(file)
	}
	f.samples = f.encoder.header(f.samples, u.Header)
	f.flush(file)
	return file.File()
}

func (f *File) writeTrees(to *journal.Journal, trees ...*cct.Excerpt) {
	for _, tree := range trees {
		for cell := range tree.Cells() {
			f.samples = f.encoder.sample(f.samples, tree, cell)
			f.flushIfFull(to)
		}
	}
}

// pieceSize is how much is compressed at once: just under one block of the compressor's.
const pieceSize = 60 << 10

// bufferSize has room for the sample that fills a piece, as a rule.
const bufferSize = pieceSize + 20<<10

func (f *File) flushIfFull(to *journal.Journal) {
	if len(f.samples) > pieceSize {
		f.flush(to)
	} else if len(f.encoder.definitions) > pieceSize {
		f.flushDefinitions(to)
	}
}

// flush keeps the definitions ahead of the samples that use them.
func (f *File) flush(to *journal.Journal) {
	f.flushDefinitions(to)
	f.compressor.Append(f.samples, to)
	f.samples = f.samples[:0]
}

// flushDefinitions adds to the lasting journals too: the encoder defines nothing twice.
func (f *File) flushDefinitions(to *journal.Journal) {
	journals := []*journal.Journal{&f.definitions, &f.content, to}
	if to == &f.content {
		journals = journals[:2]
	}
	f.compressor.Append(f.encoder.definitions, journals...)
	f.encoder.definitions = f.encoder.definitions[:0]
}
