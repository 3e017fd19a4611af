// The JVM's ways into the library. Each passes a command to Go and waits, for a limited time.
#include "entry.h"

#include "../internal/injvm/shim/shim.h"
#include "../jvmti/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    START_MS = 10 * 1000,
    EXIT_MS = 30 * 1000
};

// An attach that comes too early turns the JVM's events on, and leaves Go unstarted.
static atomic_bool entered;

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    if (entered) {
        jprof_ask(JPROF_INIT, NULL, START_MS);
    }
}

static void finish(enum jprof_command command) {
    if (atomic_exchange(&entered, false) && jprof_ask(command, NULL, EXIT_MS) == JPROF_NO_ANSWER && !jprof_go_dead) {
        fputs("jprof: the profile was not written in time\n", stderr);
    }
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env) {
    (void)jvmti, (void)env;
    finish(JPROF_DEATH);
}

static pid_t own_process;

// Native code may call exit, or return from main, without telling the JVM. A child of fork has no Go threads.
static void on_exit_call(void) {
    if (getpid() == own_process && !jprof_on_go_thread()) {
        finish(JPROF_EXIT);
    }
}

const char *jprof_library(void) {
    Dl_info info;
    return dladdr((void *)jprof_library, &info) ? info.dli_fname : "";
}

// This runs under a lock of the dynamic linker's. Any call of the linker here deadlocks with a dlopen.
static int find_first_copy(struct dl_phdr_info *library, size_t size, void *first) {
    static const char stem[] = "libjprof";
    const char **name = first;
    (void)size;
    if (strcmp(library->dlpi_name, *name) != 0 && strncmp(basename(library->dlpi_name), stem, sizeof stem - 1) != 0) {
        return 0;
    }
    *name = library->dlpi_name;
    return 1;
}

// Two copies would fight over signals and the socket, so only the first ever starts.
static bool is_second_copy(void) {
    const char *own = jprof_library(), *first = own;
    dl_iterate_phdr(find_first_copy, &first);
    if (strcmp(first, own) == 0) {
        return false;
    }
    fprintf(stderr, "jprof: another copy of the agent is loaded already, from %s; use that one\n", first);
    return true;
}

static int enter(enum jprof_command command, const char *options) {
    // Go raises the limit on open files as it starts. The JVM's children would inherit that.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    const char *failure = jprof_start_go();
    if (failure != NULL) {
        fprintf(stderr, "jprof: %s\n", failure);
        jprof_go_dead = true;
        return JPROF_NO_ANSWER;
    }
    if (!atomic_exchange(&entered, true)) {
        own_process = getpid();
        atexit(on_exit_call);
    }
    int answer = jprof_ask(command, options, START_MS);
    setrlimit(RLIMIT_NOFILE, &files);
    return answer;
}

// Only a mistake in the options keeps the JVM from starting. A failure of ours does not.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    if (is_second_copy()) {
        return JNI_OK;
    }
    if (!jprof_jvmti_open(vm, on_init, on_death)) {
        fputs("jprof: this JVM has no JVMTI\n", stderr);
        jprof_go_dead = true;
        return JNI_OK;
    }
    return enter(JPROF_LOAD, options) > 0 ? JNI_ERR : JNI_OK;
}

// A number is all that the JVM passes back to the tool that attaches, so a failure is an errno.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    if (is_second_copy()) {
        return EEXIST;
    }
    jvmtiPhase phase = JVMTI_PHASE_PRIMORDIAL;
    if (jprof_jvmti_open(vm, on_init, on_death)) {
        (*jprof_jvmti)->GetPhase(jprof_jvmti, &phase);
    }
    return phase == JVMTI_PHASE_LIVE ? enter(JPROF_ATTACH, options) : EAGAIN;
}
