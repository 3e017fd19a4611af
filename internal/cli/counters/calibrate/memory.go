package calibrate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/perfevent"
)

const (
	line = 64
	// stride leaves out each line's neighbour, which a processor fetches with it.
	stride = 2 * line
	// A chase stays for a while in one block of pages, which the first-level TLB covers.
	block      = 128 << 10
	mostMemory = 1 << 30
	tlbPages   = 16 << 10 // several times what the largest TLB holds
)

// memoryKernels follow a chain of pointers in random order, through a buffer that fits one level of
// the caches and not the level before.
func memoryKernels(m perfevent.Machine, cpu int) []kernel {
	l1, l2, l3 := cacheSize(m, cpu, 1), cacheSize(m, cpu, 2), cacheSize(m, cpu, 3)
	between := func(small, large int) int { return int(math.Sqrt(float64(small) * float64(large))) }
	level := func(name, where string, size int, counts ...Class) kernel {
		k := chaseKernel(name, fmt.Sprintf("a load from %s, in %d KiB", where, size>>10), counts...)
		k.prepare = func() (loop, error) {
			if size == 0 || size > mostMemory {
				return loop{}, errors.New("the size of that cache is unknown, or a buffer beyond it would pass 1 GiB")
			}
			return chase(size, inBlocks(size))
		}
		return k
	}
	page := os.Getpagesize()
	tlb := chaseKernel("tlb", fmt.Sprintf("a load from one of %d pages", tlbPages), TLBMisses)
	tlb.unknown = slices.Concat(flowClasses, cacheClasses)
	tlb.prepare = func() (loop, error) {
		order := shuffler().Perm(tlbPages)
		for i, n := range order {
			order[i] = n*page + i*line%page
		}
		return chase(tlbPages*page, order)
	}
	return []kernel{
		level("l1", "the level 1 cache", cmp.Or(l1/2, 8<<10)),
		level("l2", "the level 2 cache", between(l1, l2), L1Misses, L2Hits),
		level("l3", "the level 3 cache", between(l2, l3), L1Misses, L2Misses, L3Hits),
		level("memory", "memory", 6*l3, L1Misses, L2Misses, L3Misses),
		tlb,
	}
}

func chaseKernel(name, description string, once ...Class) kernel {
	return kernel{name: name, description: description, length: 20_000, unknown: flowClasses, counts: onceEach(append(once, Loads, Accesses)...)}
}

func onceEach(classes ...Class) map[Class]float64 {
	counts := map[Class]float64{}
	for _, class := range classes {
		counts[class] = 1
	}
	return counts
}

// cacheSize is that of a core's cache for data, or 0 if Linux does not say.
func cacheSize(m perfevent.Machine, cpu, level int) int {
	folders, _ := fs.Glob(m, fmt.Sprintf("sys/devices/system/cpu/cpu%d/cache/index*", cpu)) // the pattern is well formed
	for _, folder := range folders {
		var text []byte
		for _, file := range []string{"/level", "/type", "/size"} {
			part, _ := fs.ReadFile(m, folder+file)
			text = append(text, part...)
		}
		var found, size int
		var kind string
		if _, err := fmt.Sscanf(string(text), "%d\n%s\n%dK", &found, &kind, &size); err == nil && found == level && kind != "Instruction" {
			return size << 10
		}
	}
	return 0
}

func shuffler() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// inBlocks gives the offsets of a buffer, block after block, and at random within each.
func inBlocks(size int) []int {
	order, random := make([]int, size/stride), shuffler()
	for i := range order {
		order[i] = i * stride
	}
	for part := range slices.Chunk(order, block/stride) {
		random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
	}
	return order
}

// chase links the offsets into a ring. Each load gives the next one's place, so none can start early.
func chase(size int, order []int) (loop, error) {
	buffer, err := smallPages(size)
	if err != nil {
		return loop{}, err
	}
	for i, offset := range order {
		binary.NativeEndian.PutUint32(buffer[offset:], uint32(order[(i+1)%len(order)]))
	}
	at := uint32(order[0])
	return loop{run: func(n int) { at = follow(buffer, at, n) }, free: func() { _ = unix.Munmap(buffer) }}, nil
}

// follow keeps everything in registers, so that an iteration has one load.
//
//go:noinline
func follow(buffer []byte, at uint32, n int) uint32 {
	for range n {
		at = binary.NativeEndian.Uint32(buffer[at:])
	}
	return at
}

func smallPages(size int) ([]byte, error) {
	buffer, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		_ = unix.Madvise(buffer, unix.MADV_NOHUGEPAGE) // it fails where there are no huge pages
	}
	return buffer, err
}
