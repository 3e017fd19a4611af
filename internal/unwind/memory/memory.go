// Package memory reads another program's address space, live or saved. An address here is never a
// Go pointer, and any read may fail.
package memory

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// ErrFault is the result of reading an address that is not mapped.
var ErrFault = errors.New("unreadable memory")

// Reader fills p with the bytes at addr.
type Reader interface {
	Read(addr uint64, p []byte) error
}

// View decodes little-endian values. After a failed read, all reads give zeros until Err is called,
// so a decoder follows a chain of pointers and checks once, before it uses the result.
type View struct {
	from    Reader
	err     error
	scratch [64]byte
	buffer  []byte
}

// NewView returns a view for use by one goroutine.
func NewView(r Reader) *View { return &View{from: r} }

// Err returns the first failure since the last call.
func (v *View) Err() error {
	err := v.err
	v.err = nil
	return err
}

// Fill reads len(p) bytes and returns p.
func (v *View) Fill(addr uint64, p []byte) []byte {
	if v.err == nil {
		v.err = v.from.Read(addr, p)
	}
	if v.err != nil {
		clear(p)
	}
	return p
}

// Bytes reads n bytes into a new slice.
func (v *View) Bytes(addr uint64, n int) []byte { return v.Fill(addr, make([]byte, n)) }

// Borrow reads n bytes into a buffer that Borrow and CString reuse. One read of a whole structure costs
// less than one of each member: its cache misses overlap.
func (v *View) Borrow(addr uint64, n int) []byte {
	v.buffer = slices.Grow(v.buffer[:0], n)
	return v.Fill(addr, v.buffer[:n])
}

// Uint reads an unsigned integer of 1 to 8 bytes.
func (v *View) Uint(addr uint64, size int) uint64 {
	word := v.scratch[:8]
	clear(word)
	v.Fill(addr, word[:size])
	return binary.LittleEndian.Uint64(word)
}

// Int reads a signed integer of 1 to 8 bytes.
func (v *View) Int(addr uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(v.Uint(addr, size)) << unused >> unused
}

// Word reads 8 bytes.
func (v *View) Word(addr uint64) uint64 { return v.Uint(addr, 8) }

// Line reads from addr to the end of its cache line, and so never into another page. The result is valid
// until the next read.
func (v *View) Line(addr uint64) []byte { return v.Fill(addr, v.scratch[addr%uint64(len(v.scratch)):]) }

// CString reads a string that ends at a zero byte, or after 4 KiB. A null pointer gives "".
func (v *View) CString(addr uint64) string {
	v.buffer = v.AppendCString(v.buffer[:0], addr)
	return string(v.buffer)
}

// AppendCString is CString without an allocation.
func (v *View) AppendCString(to []byte, addr uint64) []byte {
	for limit := len(to) + 4096; addr != 0 && len(to) < limit; {
		line := v.Line(addr)
		part, _, ended := bytes.Cut(line, []byte{0})
		to = append(to, part...)
		if ended {
			break
		}
		addr += uint64(len(line))
	}
	return to
}
