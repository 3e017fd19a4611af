#include "shim.h"

#include <dlfcn.h>
#include <ucontext.h>

// The signals that Go cannot do without. The dispatcher gives Go those that are its own, and every
// other one to the handler that was there before.
static struct route {
    int signal;
    struct sigaction host, go;
} routes[] = {{.signal = SIGSEGV}, {.signal = SIGBUS}, {.signal = SIGFPE},
              {.signal = SIGILL},  {.signal = SIGURG}, {.signal = SIGABRT}};

// The bounds of this library's code, from the linker.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

int __real_sigaction(int, const struct sigaction *, struct sigaction *);

static struct route *route_of(int signal) {
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (routes[i].signal == signal) {
            return &routes[i];
        }
    }
    return NULL;
}

int jprof_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    static int (*_Atomic real)(int, const struct sigaction *, struct sigaction *);
    if (real == NULL) {
        void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
        real = libc != NULL ? dlsym(libc, "sigaction") : __real_sigaction;
    }
    return real(signal, action, old);
}

void jprof_chain(const struct sigaction *saved, int signal, siginfo_t *info, void *context) {
    if (saved->sa_handler == SIG_IGN || (saved->sa_handler == SIG_DFL && signal == SIGURG)) {
        return;
    }
    if (saved->sa_handler == SIG_DFL) {
        jprof_sigaction(signal, saved, NULL);
        raise(signal);
    } else if (saved->sa_flags & SA_SIGINFO) {
        saved->sa_sigaction(signal, info, context);
    } else {
        saved->sa_handler(signal);
    }
}

// A fault that is blocked kills the process. The handler's return puts the mask back.
void jprof_allow_faults(const void *context) {
    const sigset_t *blocked = &((const ucontext_t *)context)->uc_sigmask;
    if (sigismember(blocked, SIGSEGV) || sigismember(blocked, SIGBUS)) {
        sigset_t faults;
        sigemptyset(&faults);
        sigaddset(&faults, SIGSEGV);
        sigaddset(&faults, SIGBUS);
        pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    }
}

// A Go thread also runs the JVM's code, through JNI. A fault or an abort there is the JVM's.
static bool raised_by_go(const void *context) {
    uintptr_t pc = jprof_context_pc(context);
    return jprof_on_go_thread() && pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)__etext;
}

static void dispatch(int signal, siginfo_t *info, void *context) {
    const struct route *route = route_of(signal);
    // If a thread faults while perf's trap is pending, Linux delivers the trap first, blocked or not, and
    // the fault then seems to be its handler's. The instruction faults again once that has returned.
    if (signal != SIGURG && info->si_code > 0 && jprof_behind_trap != NULL && jprof_is_entering_trap(context)) {
        return;
    }
    if ((signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0 && jprof_recover(context)) {
        return;
    }
    if (signal == SIGURG && jprof_on_go_thread()) {
        jprof_apply_slack();
        // Another tool's handler for these would run on a goroutine's small stack.
        sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGPROF);
        sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGCHLD);
        jprof_chain(&route->go, signal, info, context);
    } else if (!raised_by_go(context) || (signal != SIGABRT && info->si_code <= 0)) {
        jprof_chain(&route->host, signal, info, context);
    } else if (signal == SIGABRT || route->go.sa_handler == SIG_DFL) {
        jprof_park();
    } else {
        jprof_chain(&route->go, signal, info, context);
    }
}

void jprof_install_dispatcher(void) {
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        struct route *route = &routes[i];
        jprof_sigaction(route->signal, NULL, &route->host);
        struct sigaction action = route->host;
        if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || route->signal == SIGURG) {
            sigfillset(&action.sa_mask);
            action.sa_flags = SA_RESTART;
        }
        action.sa_sigaction = dispatch;
        action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
        jprof_sigaction(route->signal, &action, NULL);
    }
}

// Go sees every signal as unhandled, so it neither forwards any nor edits another's handler.
int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    if (!jprof_on_go_thread()) { // a test binary, whose runtime the shim did not start
        return __real_sigaction(signal, action, old);
    }
    struct route *route = route_of(signal);
    if (old != NULL) {
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    }
    if (route != NULL && action != NULL) {
        route->go = *action;
    }
    return 0;
}
