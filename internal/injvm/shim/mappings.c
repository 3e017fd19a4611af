// Go's runtime maps all its memory through here.
#include "shim.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// Before its heap, Go reserves 1.1 GiB for tables that have an entry for every part of the address space, and
// then maps the few pages of them that it needs. A limit on the address space counts reservations too.
// So under one, Go is only told of a range, terabytes below where the kernel puts new mappings.
static uintptr_t tables_start, tables_end;
static bool heap_requested;

static uintptr_t pretend_to_reserve(size_t size) {
    if (tables_start == 0) {
        uintptr_t library = (uintptr_t)&tables_start;
        tables_start = tables_end = (library - library / 8) & -((uintptr_t)1 << 30);
    }
    tables_end += size;
    return tables_end - size;
}

// Nothing keeps others out of that range, so this must not replace what it finds there.
static void *map_table(void *address, size_t size, int protection, int flags) {
    void *mapped = mmap(address, size, protection, flags & ~MAP_FIXED, -1, 0);
    if (mapped != MAP_FAILED && mapped != address) {
        munmap(mapped, size);
        return MAP_FAILED;
    }
    return mapped;
}

// The result is an address or an errno.
uintptr_t __wrap_x_cgo_mmap(void *address, uintptr_t size, int32_t protection, int32_t flags, int32_t fd,
                            uint32_t offset) {
    if (!jprof_on_go_thread()) { // a test binary, whose runtime the shim did not start
        void *mapped = mmap(address, size, protection, flags, fd, offset);
        return mapped != MAP_FAILED ? (uintptr_t)mapped : (uintptr_t)errno;
    }
    // Go asks for its heap at a random address, which may be where the JVM must put its own: ZGC in JDK 11
    // then fails to start. When it is refused, Go takes what the kernel offers, among the libraries.
    if (address != NULL && !(flags & MAP_FIXED)) {
        heap_requested = true;
        return ENOMEM;
    }
    if (address == NULL && protection == PROT_NONE && !heap_requested && jprof_addresses_are_limited()) {
        return pretend_to_reserve(size);
    }
    bool in_tables = (uintptr_t)address >= tables_start && (uintptr_t)address < tables_end;
    void *mapped =
        in_tables ? map_table(address, size, protection, flags) : mmap(address, size, protection, flags, fd, offset);
    if (mapped != MAP_FAILED) {
        return (uintptr_t)mapped;
    }
    // Go ends the process at any failure this early, and later at any error but ENOMEM. For that one it
    // raises SIGABRT, and the dispatcher parks the thread.
    if (!jprof_scheduler_runs()) {
        static const char message[] = "jprof: Go's runtime cannot map its memory\n";
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        jprof_park();
    }
    return ENOMEM;
}
