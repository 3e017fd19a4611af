#include "imports.h"
#include "shim.h"

#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

// Nothing copies stacks on arm64 yet, so the kernel's slower guarded copy serves.
size_t jprof_copy(void *to, uintptr_t from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    ssize_t copied = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

bool jprof_load(uintptr_t from, uint64_t *value) {
    return jprof_copy(value, from, sizeof *value) == sizeof *value;
}

// The store may fault, and the function then goes on from its end.
__asm__(".text\n"
        ".balign 4\n"
        ".globl jprof_store\n"
        ".hidden jprof_store\n"
        "jprof_store:\n"
        "    mov x2, x0\n"
        "    mov w0, #0\n"
        "jprof_store_access:\n"
        "    str x1, [x2]\n"
        "    mov w0, #1\n"
        "jprof_store_end:\n"
        "    ret\n");

extern const char jprof_store_access[] __attribute__((visibility("hidden")));
extern const char jprof_store_end[] __attribute__((visibility("hidden")));

uintptr_t jprof_context_pc(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}

// No trap of ours is sent on arm64.
bool jprof_is_entering_trap(const void *context) {
    (void)context;
    return false;
}

bool jprof_recover(void *context) {
    if (jprof_context_pc(context) != (uintptr_t)jprof_store_access) {
        return false;
    }
    ((ucontext_t *)context)->uc_mcontext.pc = (uintptr_t)jprof_store_end;
    return true;
}
