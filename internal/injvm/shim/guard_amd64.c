#include "imports.h"
#include "shim.h"

#include <ucontext.h>

// Each function has one instruction that may fault, and a place to go on from if it does.
__asm__(".text\n"
        ".globl jprof_copy, jprof_load, jprof_store\n"
        ".hidden jprof_copy, jprof_load, jprof_store\n"
        "jprof_copy:\n"
        "    mov %rdx, %rcx\n"
        "jprof_copy_access:\n"
        "    rep movsb\n"
        "jprof_copy_end:\n"
        "    mov %rdx, %rax\n"
        "    sub %rcx, %rax\n"
        "    ret\n"
        "jprof_load:\n"
        "    xor %eax, %eax\n"
        "jprof_load_access:\n"
        "    mov (%rdi), %rcx\n"
        "    mov %rcx, (%rsi)\n"
        "    inc %eax\n"
        "jprof_load_end:\n"
        "    ret\n"
        "jprof_store:\n"
        "    xor %eax, %eax\n"
        "jprof_store_access:\n"
        "    mov %rsi, (%rdi)\n"
        "    inc %eax\n"
        "    ret\n");

extern const char jprof_copy_access[] __attribute__((visibility("hidden")));
extern const char jprof_copy_end[] __attribute__((visibility("hidden")));
extern const char jprof_load_access[] __attribute__((visibility("hidden")));
extern const char jprof_store_access[] __attribute__((visibility("hidden")));
extern const char jprof_load_end[] __attribute__((visibility("hidden")));

uintptr_t jprof_context_pc(const void *context) {
    return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

bool jprof_is_entering_trap(const void *context) {
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    // The handler's third argument is the saved context, which is just above its return address.
    return registers[REG_RDI] == SIGTRAP && registers[REG_RAX] == 0 && registers[REG_RDX] == registers[REG_RSP] + 8;
}

bool jprof_recover(void *context) {
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (*pc == (greg_t)jprof_copy_access) {
        *pc = (greg_t)jprof_copy_end;
    } else if (*pc == (greg_t)jprof_load_access || *pc == (greg_t)jprof_store_access) {
        *pc = (greg_t)jprof_load_end;
    } else {
        return false;
    }
    return true;
}
