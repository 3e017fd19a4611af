// The JVM's entry points into the library. Each passes a command to Go and waits, for a limited time.
#include "entry.h"

#include "../internal/injvm/shim/shim.h"
#include "../jvmti/calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    START_MS = 10 * 1000,
    EXIT_MS = 30 * 1000
};

// True from Go's start until the JVM's end.
static atomic_bool entered;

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

static const struct jprof_shortage *start(enum jprof_headroom headroom) {
    const struct jprof_shortage *shortage = jprof_start_go(headroom);
    if (shortage == NULL && !atomic_exchange(&entered, true)) {
        own_process = getpid();
        atexit(on_exit_call);
    }
    return shortage;
}

// Returns 0, or an errno after it has said why the agent stands aside.
static int start_or_explain(void) {
    const struct jprof_shortage *shortage = start(JPROF_AS_MUCH_AGAIN);
    if (shortage == NULL) {
        return 0;
    }
    fprintf(stderr, "jprof: the JVM runs without the profiler: %s\n", shortage->text);
    return shortage->code;
}

// Under a tight limit, the JVM first takes what it needs to start. The options of each -agentpath wait here.
static struct deferred {
    struct deferred *next;
    char options[];
} *deferred, **deferred_end = &deferred;

static void defer(const char *options) {
    struct deferred *load = calloc(1, sizeof *load + strlen(options) + 1);
    if (load != NULL) {
        strcpy(load->options, options);
        *deferred_end = load;
        deferred_end = &load->next;
    }
}

static void exit_jvm(JNIEnv *env, jint status) {
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID method = system != NULL ? (*env)->GetStaticMethodID(env, system, "exit", "(I)V") : NULL;
    if (method != NULL) {
        (*env)->CallStaticVoidMethod(env, system, method, status);
    }
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)thread;
    if (deferred != NULL && start_or_explain() == 0) {
        for (const struct deferred *load = deferred; load != NULL; load = load->next) {
            if (jprof_ask(JPROF_LOAD, load->options, START_MS) > 0) {
                exit_jvm(env, 1);
            }
        }
    }
    jprof_ask(JPROF_INIT, NULL, START_MS);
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

// Exact tracing needs capabilities that the JVM grants only during Agent_OnLoad.
static bool asks_for_trace(const char *options) {
    for (const char *at = options; at != NULL; at = strchr(at, ',')) {
        at += strspn(at, ", \t");
        if (strncasecmp(at, "trace", strlen("trace")) == 0) {
            return true;
        }
    }
    return false;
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
    if (asks_for_trace(options)) {
        start_or_explain();
    } else if (deferred != NULL || start(JPROF_FOR_JVM_START) != NULL) {
        defer(options != NULL ? options : "");
        return JNI_OK;
    }
    return jprof_ask(JPROF_LOAD, options, START_MS) > 0 ? JNI_ERR : JNI_OK;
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
    int failure = phase == JVMTI_PHASE_LIVE ? start_or_explain() : EAGAIN;
    return failure != 0 ? failure : jprof_ask(JPROF_ATTACH, options, START_MS);
}
