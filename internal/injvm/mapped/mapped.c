// Maps the file of a loaded library again, when its path no longer leads to it.
//
// Only a privileged process may open /proc/self/map_files. But from Linux 5.13, any process may move the
// pages of a mapping to a new one and leave the old in place, where they are then read from the file
// again. The new mapping can grow to the size of the file.
#include "mapped.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KEEP_SOURCE = 4 // MREMAP_DONTUNMAP, which older C libraries lack
};

struct request {
    uintptr_t start, page_size, copy;
    int pagemap;
};

// A page that has been written to, or that is no longer the file's, would lose its content.
static bool is_unchanged(const struct request *r) {
    const uint64_t present = 1ULL << 63, of_file = 1ULL << 61;
    uint64_t entry = 0;
    off_t offset = (off_t)(r->start / r->page_size * sizeof entry);
    return pread(r->pagemap, &entry, sizeof entry, offset) == sizeof entry && (entry & present) && (entry & of_file);
}

// No library is unmapped while this runs, so the page cannot have become somebody else's.
static int copy_first_page(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    struct request *r = argument;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_offset == 0 && library->dlpi_addr + segment->p_vaddr == r->start) {
            if (!(segment->p_flags & PF_W) && is_unchanged(r)) {
                long copy = syscall(SYS_mremap, r->start, r->page_size, r->page_size, MREMAP_MAYMOVE | KEEP_SOURCE, 0);
                r->copy = copy != -1 ? (uintptr_t)copy : 0;
            }
            return 1;
        }
    }
    return 0;
}

uintptr_t jprof_map_file(uintptr_t start, size_t size) {
    struct request r = {start, (uintptr_t)sysconf(_SC_PAGESIZE), 0, open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
    if (r.pagemap < 0) {
        return 0;
    }
    dl_iterate_phdr(copy_first_page, &r);
    close(r.pagemap);
    if (r.copy == 0) {
        return 0;
    }
    void *whole = mremap((void *)r.copy, r.page_size, size, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED) {
        jprof_unmap_file(r.copy, r.page_size);
        return 0;
    }
    return (uintptr_t)whole;
}

void jprof_unmap_file(uintptr_t address, size_t size) {
    munmap((void *)address, size);
}
