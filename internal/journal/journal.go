// Package journal keeps a gzipped pprof file that grows by appending, so that bringing it up to date
// costs what is new and not what is there. That works because pprof's lists may come in pieces, a
// stack may have many samples, and deflate's blocks can follow each other. It imports nothing of ours.
package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/flate"
)

// gzipHeader names deflate, and no file, time or system.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

// Journal is ready for use as its zero value.
type Journal struct {
	encoder    encoder
	compressor *flate.Writer
	packed     bytes.Buffer // whole blocks, none of them the last
	checksum   uint32
	length     uint32
	first      int // the size after the first Append
}

// Append adds the samples of added for good. It returns the file, which also has the samples of
// present, and takes its types, times and comments from there.
func (j *Journal) Append(added, present *profile.Profile) []byte {
	if j.compressor == nil {
		j.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
		j.encoder = newEncoder()
	}
	lasting, tail := j.encoder.samples(nil, added), j.encoder.samples(j.encoder.header(present), present)
	lasting = append(lasting, j.encoder.takeDefinitions()...)
	j.checksum, j.length = crc32.Update(j.checksum, crc32.IEEETable, lasting), j.length+uint32(len(lasting))
	j.compress(&j.packed, lasting, j.compressor.Flush)
	if j.first == 0 {
		j.first = j.packed.Len()
	}
	var end bytes.Buffer
	j.compress(&end, tail, j.compressor.Close)
	trailer := binary.LittleEndian.AppendUint32(nil, crc32.Update(j.checksum, crc32.IEEETable, tail))
	trailer = binary.LittleEndian.AppendUint32(trailer, j.length+uint32(len(tail)))
	return slices.Concat([]byte(gzipHeader), j.packed.Bytes(), end.Bytes(), trailer)
}

// compress writes blocks that refer to nothing before them. Memory takes every write.
func (j *Journal) compress(to *bytes.Buffer, data []byte, finish func() error) {
	j.compressor.Reset(to)
	_, _ = j.compressor.Write(data)
	_ = finish()
}

// Bloated reports whether it is time to begin anew, with one sample for each stack. Waiting until the
// size has doubled keeps the cost of that in step with the cost of appending.
func (j *Journal) Bloated() bool {
	const negligible = 256 << 10
	return j.packed.Len() > 2*j.first+negligible
}
