#include "shim.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_bool jprof_go_dead;

// Initial-exec storage needs no allocation at its first use, which may be in a signal handler.
static __thread bool on_go_thread __attribute__((tls_model("initial-exec")));

// go.ld takes the runtime's constructor out of the loader's list, and leaves it here.
typedef void constructor(int argc, char **argv);
extern constructor *const jprof_go_constructor __attribute__((weak));

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
_Noreturn void __real_abort(void);
void *__real_mmap(void *, size_t, int, int, int, off_t);

bool jprof_on_go_thread(void) {
    return on_go_thread;
}

_Noreturn void jprof_park(void) {
    static const char message[] = "jprof: the profiler has failed and is off; the JVM runs on\n";
    if (!atomic_exchange(&jprof_go_dead, true)) {
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (;;) {
        pause();
    }
}

// cgo aborts when it cannot allocate memory or start a thread.
_Noreturn void __wrap_abort(void) {
    if (on_go_thread) {
        jprof_park();
    }
    __real_abort();
}

// Go asks for its heap at a random address, which may be where the JVM must put its own: ZGC in JDK 11
// then fails to start. When it is refused, Go takes what the kernel offers, among the libraries.
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    if (on_go_thread && address != NULL && !(flags & MAP_FIXED)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    return __real_mmap(address, size, protection, flags, fd, offset);
}

struct start {
    void *(*function)(void *);
    void *argument;
};

// A thread begins with every signal blocked. Go then unblocks some by a raw system call, and the
// SIGURG left pending here lets the dispatcher block again those that belong to others.
static void *run_go_thread(void *argument) {
    struct start start = *(struct start *)argument;
    free(argument);
    on_go_thread = true;
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGURG);
    return start.function(start.argument);
}

static int create_blocked(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *), void *argument) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = __real_pthread_create(thread, attr, function, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return error;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *), void *argument) {
    if (!on_go_thread) { // a test binary, whose runtime the shim did not start
        return __real_pthread_create(thread, attr, function, argument);
    }
    struct start *start = malloc(sizeof *start);
    if (start == NULL) {
        return EAGAIN;
    }
    *start = (struct start){function, argument};
    int error = create_blocked(thread, attr, run_go_thread, start);
    if (error != 0) {
        free(start);
    }
    return error;
}

// From Linux 6.12, a thread with a short slice gets a busy core as soon as it wakes, though no more
// time in all. Ticks are then punctual, and samples are read before a collection frees their code.
static void ask_for_short_slices(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr;
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) == 0 && attr.policy == SCHED_OTHER) {
        attr.runtime = 100 * 1000;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

// The runtime reads its environment and the auxiliary vector from behind argv. It gets its own, so
// that the host's GOGC, GODEBUG or GOMEMLIMIT mean nothing here, and the host's are never edited.
static void *construct(void *unused) {
    static const char *const settings[] = {"GOMAXPROCS=4", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"};
    static const char *const passed[] = {"TZ=", "JPROF_TEST="};
    static const unsigned long auxiliary[] = {AT_PAGESZ, AT_SYSINFO_EHDR, AT_HWCAP, AT_HWCAP2, AT_SECURE};
    static char *vector[32] = {"jprof", NULL};

    char **next = vector + 2;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        *next++ = (char *)settings[i];
    }
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++) {
        for (char **variable = environ; variable != NULL && *variable != NULL; variable++) {
            if (strncmp(*variable, passed[i], strlen(passed[i])) == 0) {
                *next++ = *variable;
                break;
            }
        }
    }
    next++;
    for (size_t i = 0; i < sizeof auxiliary / sizeof *auxiliary; i++) {
        *next++ = (char *)auxiliary[i];
        *next++ = (char *)getauxval(auxiliary[i]);
    }
    on_go_thread = true;
    prctl(PR_SET_NAME, JPROF_THREAD_NAME); // every thread of Go's inherits it
    // While any Go code runs, the runtime's monitor polls every 20 us, which costs a sixth as much
    // again. It inherits this slack, and nothing that it does for us is urgent.
    prctl(PR_SET_TIMERSLACK, 2 * 1000 * 1000);
    ask_for_short_slices();
    jprof_go_constructor(1, vector);
    return unused;
}

const char *jprof_start_go(void) {
    static atomic_bool started;
    static pthread_once_t dispatching = PTHREAD_ONCE_INIT;
    if (&jprof_go_constructor == NULL) {
        return "this library was not linked by make";
    }
    if (atomic_exchange(&started, true)) {
        return NULL;
    }
    pthread_once(&dispatching, jprof_install_dispatcher);
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int error = create_blocked(&thread, &attr, construct, NULL);
    pthread_attr_destroy(&attr);
    started = error == 0;
    return error == 0 ? NULL : "cannot start a thread";
}
