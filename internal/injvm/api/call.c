#include "api.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

// The shim would make a thread of pthread_create's one of Go's.
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct jvm_call {
    char *patterns, *perf_events;
    enum jprof_jvm_call kind;
    struct jprof_text result;
    sem_t done;
    _Atomic int holders; // the one who waits may leave first
};

static void release(struct jvm_call *call) {
    if (--call->holders == 0) {
        free(call->patterns);
        free(call->perf_events);
        free(call->result.bytes);
        free(call);
    }
}

static jbyteArray to_java(JNIEnv *env, const char *text) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)strlen(text));
    if (array != NULL) {
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)strlen(text), (const jbyte *)text);
    }
    return array;
}

static void read_copy(JNIEnv *env, jclass agent, struct jvm_call *call) {
    jmethodID read = (*env)->GetStaticMethodID(env, agent, "read", "([B[B)[B");
    jbyteArray patterns = read != NULL ? to_java(env, call->patterns) : NULL;
    jbyteArray perf_events = patterns != NULL ? to_java(env, call->perf_events) : NULL;
    jbyteArray values =
        perf_events != NULL ? (*env)->CallStaticObjectMethod(env, agent, read, patterns, perf_events) : NULL;
    jprof_forget_exception(env);
    jsize size = values != NULL ? (*env)->GetArrayLength(env, values) : 0;
    char *grown = size != 0 ? realloc(call->result.bytes, call->result.size + (size_t)size) : NULL;
    if (grown != NULL) {
        (*env)->GetByteArrayRegion(env, values, 0, size, (jbyte *)grown + call->result.size);
        call->result = (struct jprof_text){grown, call->result.size + (size_t)size};
    }
}

static void read_copies(JNIEnv *env, struct jvm_call *call) {
    for (uint32_t copy = 0; copy < JPROF_API_COPIES && call->holders > 1 && jprof_PushLocalFrame(env, 8) == 0; copy++) {
        jclass agent = jprof_api_copy(env, copy);
        if (agent != NULL) {
            read_copy(env, agent, call);
        }
        jprof_PopLocalFrame(env, NULL);
    }
}

static void *run(void *argument) {
    struct jvm_call *call = argument;
    JNIEnv *env = jprof_attach();
    if (env != NULL) {
        switch (call->kind) {
        case JPROF_DISCOVER:
            jprof_api_discover(env);
            break;
        case JPROF_READ:
            read_copies(env, call);
            break;
        case JPROF_STOP_MOUNT_EVENTS:
            jprof_meter_rest();
        }
        jprof_detach();
        sem_post(&call->done);
    }
    release(call);
    return NULL;
}

bool jprof_api_call(enum jprof_jvm_call kind, const char *patterns, const char *perf_events, int seconds,
                    struct jprof_text *result) {
    struct jvm_call *call = malloc(sizeof *call);
    if (call == NULL) {
        return false;
    }
    *call =
        (struct jvm_call){.kind = kind, .patterns = strdup(patterns), .perf_events = strdup(perf_events), .holders = 2};
    sem_init(&call->done, 0, 0);
    pthread_t thread;
    int status = -1;
    if (call->patterns != NULL && call->perf_events != NULL && __real_pthread_create(&thread, NULL, run, call) == 0) {
        pthread_detach(thread);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += seconds;
        while ((status = sem_timedwait(&call->done, &until)) != 0 && errno == EINTR) {
        }
    } else {
        call->holders--;
    }
    if (status == 0) {
        *result = call->result;
        call->result.bytes = NULL;
    }
    release(call);
    return status == 0;
}
