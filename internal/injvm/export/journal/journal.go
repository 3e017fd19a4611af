// Package journal keeps a gzip file that grows by appending, so that bringing it up to date costs what
// is new and not what is there. That works because deflate's blocks can follow each other. It imports
// nothing of ours.
package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/flate"
)

// gzipHeader names deflate, and no file, time or system.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

// Journal is ready for use as its zero value. It writes only to memory, which takes every write.
type Journal struct {
	compressor *flate.Writer
	packed     bytes.Buffer // blocks, none of them the last
	checksum   uint32
	length     uint32
}

// Append adds data for good.
func (j *Journal) Append(data []byte) {
	if j.compressor == nil {
		j.compressor, _ = flate.NewWriter(&j.packed, flate.BestSpeed) // the level is valid
	}
	j.checksum, j.length = crc32.Update(j.checksum, crc32.IEEETable, data), j.length+uint32(len(data))
	_, _ = j.compressor.Write(data)
}

// File returns all that has been appended, followed by a tail that only this file has.
func (j *Journal) File(tail []byte) []byte {
	j.Append(nil)
	_ = j.compressor.Flush()
	// After a reset, blocks refer to nothing before them.
	var end bytes.Buffer
	j.compressor.Reset(&end)
	_, _ = j.compressor.Write(tail)
	_ = j.compressor.Close()
	j.compressor.Reset(&j.packed)
	trailer := binary.LittleEndian.AppendUint32(nil, crc32.Update(j.checksum, crc32.IEEETable, tail))
	trailer = binary.LittleEndian.AppendUint32(trailer, j.length+uint32(len(tail)))
	return slices.Concat([]byte(gzipHeader), j.packed.Bytes(), end.Bytes(), trailer)
}

// Len is the compressed size of what was there for good at the last File.
func (j *Journal) Len() int { return j.packed.Len() }
