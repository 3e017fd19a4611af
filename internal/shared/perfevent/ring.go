package perfevent

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Ring holds the records that the kernel writes about threads.
type Ring struct{ mapped []byte }

// Dummy is an event that counts nothing, and is opened for its records. With PerfBitSampleIDAll
// each ends with its time, on a clock that all CPUs share.
func Dummy() Event {
	e := newEvent("dummy", software, unix.PERF_COUNT_SW_DUMMY, "").UserOnly()
	e.Attr.Sample_type, e.Attr.Clockid = unix.PERF_SAMPLE_TIME, unix.CLOCK_MONOTONIC
	e.Attr.Bits |= unix.PerfBitUseClockID
	return e
}

// Ring gives the counter's records room of some pages, a power of two. One that is inherited must
// be open on a single CPU.
func (c Counter) Ring(pages int) (*Ring, error) {
	mapped, err := unix.Mmap(int(c), 0, (pages+1)*os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return &Ring{mapped}, os.NewSyscallError("mmap", err)
}

// Drain hands over each new record: its PERF_RECORD type, and what follows its header.
func (r *Ring) Drain(each func(kind uint32, body []byte)) {
	const header = 8
	page, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.mapped[0])), r.mapped[os.Getpagesize():]
	head, tail := atomic.LoadUint64(&page.Data_head), page.Data_tail
	start, length := tail%uint64(len(data)), min(head-tail, uint64(len(data)))
	records := make([]byte, length)
	copy(records[copy(records, data[start:]):], data)
	atomic.StoreUint64(&page.Data_tail, head)
	for len(records) >= header {
		size := int(binary.NativeEndian.Uint16(records[6:]))
		if size < header || size > len(records) {
			return
		}
		each(binary.NativeEndian.Uint32(records), records[header:size])
		records = records[size:]
	}
}

// Close frees the ring.
func (r *Ring) Close() { _ = unix.Munmap(r.mapped) }
