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

// The kernel does not promise to copy a word whole, but it stores an aligned one with one instruction.
bool jprof_store(uintptr_t to, uint64_t value) {
    struct iovec local = {&value, sizeof value}, remote = {(void *)to, sizeof value};
    return process_vm_writev(getpid(), &local, 1, &remote, 1, 0) == sizeof value;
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
