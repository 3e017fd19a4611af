// Starts Go's runtime, and contains its death.
#include "shim.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

atomic_bool jprof_go_dead;

// go.ld takes the runtime's constructor out of the loader's list, and leaves it here.
typedef void constructor(int argc, char **argv);
extern constructor *const jprof_go_constructor __attribute__((weak));

_Noreturn void __real_abort(void);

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
    if (jprof_on_go_thread()) {
        jprof_park();
    }
    __real_abort();
}

// The runtime reads its environment and the auxiliary vector from behind argv. It gets its own, so
// that the host's GOGC, GODEBUG or GOMEMLIMIT mean nothing here, and the host's are never edited.
// It is not told of AT_SECURE, as with a java that has capabilities, since a fatal error would then exit.
static void *construct(void *unused) {
    static const char *const settings[] = {"GOMAXPROCS=4", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"};
    static const char *const passed[] = {"TZ=", "JPROF_TEST="};
    static const unsigned long auxiliary[] = {AT_PAGESZ, AT_SYSINFO_EHDR, AT_HWCAP, AT_HWCAP2};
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
    jprof_go_constructor(1, vector);
    return unused;
}

// Go raises the limit on open files as it starts, and the JVM's children would inherit that.
static struct rlimit files;

void jprof_restore_file_limit(void) {
    if (jprof_on_go_thread()) {                  // in a test binary, the shim has not started the runtime
        prlimit(0, RLIMIT_NOFILE, &files, NULL); // systemd's filters always allow this call, unlike setrlimit
    }
}

static atomic_bool started;

bool jprof_go_started(void) {
    return started;
}

const struct jprof_shortage *jprof_start_go(enum jprof_headroom headroom) {
    static const struct jprof_shortage not_linked = {ENOEXEC, "this library was not linked by make"};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (&jprof_go_constructor == NULL) {
        return &not_linked;
    }
    pthread_mutex_lock(&mutex);
    const struct jprof_shortage *shortage = started ? NULL : jprof_check_limits(headroom);
    if (!started && shortage == NULL) {
        getrlimit(RLIMIT_NOFILE, &files);
        jprof_install_dispatcher();
        pthread_t thread;
        started = jprof_pool_run(&thread, construct, NULL) == 0;
    }
    pthread_mutex_unlock(&mutex);
    return shortage;
}
