#include "signals.h"

#include "../shim/shim.h"

#include <errno.h>
#include <sys/syscall.h>
#include <ucontext.h>

// The instruction leaves its return address in RCX.
bool jprof_is_after_syscall(const void *context) {
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP];
}

// The calls that fail with EINTR in spite of SA_RESTART (signal(7)), and that can simply run again.
static const int repeatable[] = {
    SYS_poll,  SYS_ppoll,           SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait,     SYS_nanosleep,
    SYS_futex, SYS_clock_nanosleep, SYS_read,   SYS_readv,    SYS_recvfrom,   SYS_recvmsg,         SYS_recvmmsg,
    SYS_write, SYS_writev,          SYS_sendto, SYS_sendmsg,  SYS_accept,     SYS_accept4,         SYS_connect,
    SYS_semop, SYS_semtimedop,      SYS_msgrcv, SYS_msgsnd,   SYS_pause,      SYS_rt_sigtimedwait, SYS_rt_sigsuspend,
};

// The sampler signals only a thread that is in Java, but the thread may enter a call in the few
// microseconds that the signal is under way. So the call has only just begun, and loses nothing by
// beginning again. The kernel keeps its number to itself; the C library's code shows it.
void jprof_restart_syscall(void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    struct __attribute__((packed)) {
        uint8_t mov_eax;
        int32_t number;
        uint16_t syscall;
    } code;
    if (registers[REG_RAX] != -EINTR ||
        jprof_copy(&code, (uintptr_t)registers[REG_RIP] - sizeof code, sizeof code) != sizeof code ||
        code.mov_eax != 0xb8 || code.syscall != 0x050f) {
        return;
    }
    for (size_t i = 0; i < sizeof repeatable / sizeof *repeatable; i++) {
        if (repeatable[i] == code.number) {
            registers[REG_RAX] = code.number;
            registers[REG_RIP] -= sizeof code.syscall;
        }
    }
}
