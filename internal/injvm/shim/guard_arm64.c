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

uintptr_t jprof_context_pc(const void *context) {
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}

// No trap of ours is sent on arm64.
bool jprof_is_entering_trap(const void *context) {
    (void)context;
    return false;
}

bool jprof_recover(void *context) {
    (void)context;
    return false;
}
