// The JVM's ways into the library. Each passes a command to Go and waits, for a limited time.
#include "entry.h"

#include "../internal/shim/shim.h"
#include "../jvmti/calls.h"

#include <stdio.h>
#include <sys/resource.h>

enum { START_MS = 10 * 1000, EXIT_MS = 30 * 1000 };

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    jprof_ask(JPROF_INIT, NULL, START_MS);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env) {
    (void)jvmti, (void)env;
    if (jprof_ask(JPROF_DEATH, NULL, EXIT_MS) == JPROF_NO_ANSWER && !jprof_go_dead) {
        fputs("jprof: the profile was not written in time\n", stderr);
    }
}

static int enter(JavaVM *vm, enum jprof_command command, const char *options) {
    // Go raises the limit on open files as it starts. The JVM's children would inherit that.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    const char *failure = jprof_start_go();
    if (failure == NULL && !jprof_jvmti_open(vm, on_init, on_death)) {
        failure = "this JVM has no JVMTI";
    }
    if (failure != NULL) {
        fprintf(stderr, "jprof: %s\n", failure);
        jprof_go_dead = true;
        return JPROF_NO_ANSWER;
    }
    int answer = jprof_ask(command, options, START_MS);
    setrlimit(RLIMIT_NOFILE, &files);
    return answer;
}

// Only a mistake in the options keeps the JVM from starting. A failure of ours does not.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    return enter(vm, JPROF_LOAD, options) > 0 ? JNI_ERR : JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    return enter(vm, JPROF_ATTACH, options);
}
