// Package journal builds gzip files from pieces that are compressed once. So bringing a file up to date
// costs only the compression of what is new, and two files can share pieces. That works because deflate's
// blocks can follow each other.
package journal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/flate"
)

const (
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff" // deflate, and no file name, time or system
	lastBlock  = "\x01\x00\x00\xff\xff"                     // an empty stored block that ends the stream
)

// Journal is the content of a file. Its zero value is empty.
type Journal struct {
	pieces           [][]byte // deflate blocks, none of them the last
	size             int      // of the pieces
	checksum, length uint32   // of their data
}

// Compressor adds data to journals. It is ready for use as its zero value.
type Compressor struct {
	writer *flate.Writer
	output bytes.Buffer
}

// Append compresses data once, and adds it to each of the journals.
func (c *Compressor) Append(data []byte, to ...*Journal) {
	if len(data) == 0 {
		return
	}
	if c.writer == nil {
		c.writer, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	// After a reset, blocks refer to nothing before them. A buffer takes every write.
	c.output.Reset()
	c.writer.Reset(&c.output)
	_, _ = c.writer.Write(data)
	_ = c.writer.Flush()
	piece := bytes.Clone(c.output.Bytes())
	for _, j := range to {
		j.pieces, j.size = append(j.pieces, piece), j.size+len(piece)
		j.checksum, j.length = crc32.Update(j.checksum, crc32.IEEETable, data), j.length+uint32(len(data))
	}
}

// Fork returns a journal with the same content. What is added to one does not appear in the other.
func (j *Journal) Fork() *Journal {
	fork := *j
	fork.pieces = slices.Clip(j.pieces)
	return &fork
}

// File returns the content as one gzip member.
func (j *Journal) File() []byte {
	file := append(make([]byte, 0, len(gzipHeader)+j.size+len(lastBlock)+8), gzipHeader...)
	for _, piece := range j.pieces {
		file = append(file, piece...)
	}
	file = binary.LittleEndian.AppendUint32(append(file, lastBlock...), j.checksum)
	return binary.LittleEndian.AppendUint32(file, j.length)
}

// Len is the compressed size of the content.
func (j *Journal) Len() int { return j.size }
