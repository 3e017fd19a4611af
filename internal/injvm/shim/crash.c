// To report a crash, HotSpot puts a handler of its own on every signal that a fault can raise, and
// SIGTRAP is among them. Each sample would then abort a step of the report, or hang its thread. So the
// JVM's calls of sigaction come here first. Nothing else announces a crash that began without a signal.
#include "shim.h"

#include <sys/mman.h>
#include <unistd.h>

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

static sigaction_function *jvm_sigaction;
struct sigaction *_Atomic jprof_behind_trap;

static int on_jvm_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    struct sigaction *behind = jprof_behind_trap;
    if (signal == SIGSEGV && action != NULL) {
        jprof_go_dead = true; // without the dispatcher, no read is guarded
    }
    if (signal != SIGTRAP || action == NULL || behind == NULL) {
        return jvm_sigaction(signal, action, old);
    }
    if (old != NULL) {
        *old = *behind;
    }
    *behind = *action;
    return 0;
}

void jprof_watch_for_crash(uintptr_t import, bool writable) {
    sigaction_function *_Atomic *slot = (void *)import;
    size_t size = (size_t)getpagesize();
    void *page = (void *)(import & -size);
    if (jvm_sigaction == NULL && (writable || mprotect(page, size, PROT_READ | PROT_WRITE) == 0)) {
        jvm_sigaction = *slot;
        *slot = on_jvm_sigaction;
        if (!writable) {
            mprotect(page, size, PROT_READ);
        }
    }
}
