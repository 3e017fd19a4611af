// To report a crash, HotSpot puts a handler of its own on every signal that a fault can raise, and
// SIGTRAP is among them. A sample's guarded read or trap would then abort a step of the report. So the
// JVM's calls of sigaction come here first. Nothing else announces a crash that began without a signal.
#include "imports.h"
#include "shim.h"

typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);

static struct jprof_redirect redirect = {.name = "sigaction"};
struct sigaction *_Atomic jprof_behind_trap;

static int on_jvm_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    struct sigaction *behind = jprof_behind_trap;
    if (signal == SIGSEGV && action != NULL) {
        jprof_go_dead = true; // without the dispatcher, no read is guarded
    }
    if (signal != SIGTRAP || action == NULL || behind == NULL) {
        return ((sigaction_function *)redirect.from)(signal, action, old);
    }
    if (old != NULL) {
        *old = *behind;
    }
    *behind = *action;
    return 0;
}

// The JVM has installed its handlers by now, so its import is bound.
void jprof_watch_for_crash(uintptr_t jvm) {
    if (redirect.to == NULL) {
        redirect.only_in = jvm;
        redirect.to = (void (*)(void))on_jvm_sigaction;
        jprof_redirect_imports(&redirect);
    }
}
